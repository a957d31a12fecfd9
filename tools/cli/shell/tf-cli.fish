# Completion for tf-cli. The program itself says what fits at the cursor.

function __tf_cli_complete
    set -l words (commandline --current-process --tokenize --cut-at-cursor)
    set -l token (commandline --current-token --cut-at-cursor)
    set -l partial $token
    set -l lead ''
    if set -l parts (string match --regex -- '^(--[^=]+)=(.*)' $token)
        set --append words $parts[2]
        set lead $parts[2]=
        set partial "$parts[3]"
    end

    set -l answer (tf-cli __complete $words[2..] "$partial" 2>/dev/null)
    switch "$answer[1]"
        case words
            string join \n -- $lead$answer[2..]
        case files
            string join \n -- $lead(__fish_complete_path "$partial")
        case directories
            string join \n -- $lead(__fish_complete_directories "$partial")
        case 'command *'
            set -l first (math (string split ' ' $answer[1])[2] + 1)
            complete --do-complete (string join ' ' -- (string escape -- $words[$first..]) "$token")
    end
end

complete --command tf-cli --no-files --keep-order --arguments '(__tf_cli_complete)'
