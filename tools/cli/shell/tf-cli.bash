# shellcheck shell=bash
# Completion for tf-cli. The program itself says what fits at the cursor.

_tf_cli_reply() {
    mapfile -t COMPREPLY < <(compgen "$1" -- "$2")
}

_tf_cli() {
    # bash splits words at = and :, which a REF such as key:NAME contains, so join them again.
    local words=() starts=() rest=${COMP_LINE:0:COMP_POINT} i
    for ((i = 0; i <= COMP_CWORD; i++)); do
        if ((i == 0)) || [[ $rest == [[:space:]]* ]]; then
            words+=('')
            starts+=("$i")
            rest=${rest#"${rest%%[![:space:]]*}"}
        fi
        words[-1]+=${rest:0:${#COMP_WORDS[i]}}
        rest=${rest:${#COMP_WORDS[i]}}
    done
    if [[ ${words[-1]} == --*=* ]]; then
        words=("${words[@]:0:${#words[@]}-1}" "${words[-1]%%=*}" "${words[-1]#*=}")
    fi

    local answer=() line word
    mapfile -t answer < <("${1/#\~/$HOME}" __complete "${words[@]:1}" 2>/dev/null)
    COMPREPLY=()
    case ${answer[0]-} in
    words)
        for line in "${answer[@]:1}"; do
            word=${line%%$'\t'*}
            printf -v word %q "${word#"${words[-1]%"$2"}"}"
            COMPREPLY+=("$word")
        done
        ;;
    files) compopt -o default ;;
    directories) compopt -o filenames && _tf_cli_reply -d "$2" ;;
    "command $((${#words[@]} - 1))") compopt -o filenames && _tf_cli_reply -c "$2" ;;
    command*)
        if declare -F _command_offset >/dev/null; then
            _command_offset "${starts[${answer[0]#* }]}"
        else
            compopt -o default
        fi
        ;;
    esac
}

complete -F _tf_cli tf-cli
