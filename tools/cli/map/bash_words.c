/* The places where a builtin takes an expanded word for code, arithmetic or a variable's name. */
#include "map/bash.h"

#include <ctype.h>
#include <string.h>

static const struct {
    const char *names;
    map_builtin builtin;
} builtins[] = {
    {"if then else elif do while until ! time coproc command builtin exec", MAP_NO_COMMAND_YET},
    {"eval trap alias compgen", MAP_RUNS_CODE},
    {"let", MAP_CALCULATES},
    {"read unset mapfile readarray wait", MAP_TAKES_NAMES},
    {"declare typeset local export readonly", MAP_DECLARES},
    {"printf", MAP_PRINTF},
    {"test [", MAP_TEST},
    {"[[", MAP_CONDITIONAL},
    {"case", MAP_CASE},
};

static bool is_one_of(map_text text, const char *names)
{
    while (*names) {
        size_t size = strcspn(names, " ");
        if (size == text.size && memcmp(names, text.data, size) == 0)
            return true;
        names += size + (names[size] == ' ');
    }
    return false;
}

static bool holds(map_text text, char byte)
{
    return memchr(text.data, byte, text.size) != NULL;
}

static bool is_option(map_text text)
{
    return text.size > 1 && text.data[0] == '-';
}

static bool has_option(map_text text, char letter)
{
    return is_option(text) && text.data[1] != '-' && holds(text, letter);
}

size_t map_bash_name_size(map_text text)
{
    size_t size = 0;
    while (size < text.size && (isalnum((unsigned char)text.data[size]) || text.data[size] == '_'))
        size++;
    return size;
}

void map_bash_demand(map_bash *bash, map_word word, map_demand demand)
{
    for (size_t i = word.first_hole; i < word.end_hole; i++)
        if (bash->holes[i].demand < demand)
            bash->holes[i].demand = demand;
}

void map_bash_risk(map_bash *bash, map_risk risk)
{
    if (bash->risk < risk)
        bash->risk = risk;
}

void map_bash_evaluated(map_bash *bash, map_text text, map_demand demand)
{
    bool subscript = false;
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        subscript |= byte == '[';
        if (byte == '$' || byte == '`')
            map_bash_risk(bash, subscript ? MAP_EXPANDS_TWICE : MAP_EVALUATES_VARIABLES);
        else if ((isalpha(byte) || byte == '_') && (subscript || demand == MAP_INTEGER))
            map_bash_risk(bash, MAP_EVALUATES_VARIABLES);
    }
}

/* What a command substitution prints is evaluated, but not the placeholders inside it. */
static void evaluate(map_bash *bash, map_word word, map_demand demand)
{
    if (!holds(word.text, '`') && !memmem(word.text.data, word.text.size, "$(", 2))
        map_bash_demand(bash, word, demand);
    map_bash_evaluated(bash, word.text, demand);
}

/* The part of a word before its first "=". */
static map_word target_of(map_word word)
{
    map_word target = {{word.text.data, 0}, word.first_hole, word.first_hole};
    for (; target.text.size < word.text.size; target.text.size++) {
        char byte = word.text.data[target.text.size];
        if (byte == '=')
            break;
        target.end_hole += byte == '\0';
    }
    return target;
}

static bool is_assignment(map_text text)
{
    size_t size = map_bash_name_size(text);
    return holds(text, '=') && size < text.size && text.data[size] &&
           strchr(size > 0 ? "=+[" : "[", text.data[size]);
}

static void assign(map_bash *bash, map_word word)
{
    map_word target = target_of(word);
    evaluate(bash, target, MAP_PLAIN_WORD);
    if (is_one_of(target.text, "RANDOM SRANDOM SECONDS OPTIND HISTCMD"))
        evaluate(bash, word, MAP_INTEGER);
    if (is_one_of(target.text, "PS4 BASH_ENV"))
        evaluate(bash, word, MAP_PLAIN_WORD);
}

static void declare(map_bash *bash, map_command *command, map_word word)
{
    if (has_option(word.text, 'i') || has_option(word.text, 'n'))
        map_bash_risk(bash, MAP_EVALUATES_VARIABLES);
    if (has_option(word.text, 'a') || has_option(word.text, 'A') || has_option(word.text, 'n'))
        command->declared = MAP_PLAIN_WORD;
    if (has_option(word.text, 'i'))
        command->declared = MAP_INTEGER;
    assign(bash, word);
    if (command->declared != MAP_ANY_TEXT)
        evaluate(bash, word, command->declared);
}

static void name_command(map_bash *bash, map_command *command, map_word word)
{
    if (is_assignment(word.text)) {
        assign(bash, word);
        return;
    }
    if (is_option(word.text))
        return;
    command->builtin = MAP_ORDINARY;
    for (size_t i = 0; i < sizeof builtins / sizeof *builtins; i++)
        if (is_one_of(word.text, builtins[i].names))
            command->builtin = builtins[i].builtin;
    command->open_cases += command->builtin == MAP_CASE;
    if (command->open_cases > 0 && is_one_of(word.text, "esac"))
        command->open_cases--;
}

static void compare(map_bash *bash, map_command *command, map_word word)
{
    if (is_one_of(word.text, "-eq -ne -lt -le -gt -ge")) {
        evaluate(bash, command->previous, MAP_INTEGER);
        command->next_word = MAP_INTEGER;
    } else if (is_one_of(word.text, "]]")) {
        command->builtin = MAP_NO_COMMAND_YET;
    }
}

/* A word that is all values could be the option -v, with a variable's name in it or after it. */
static bool is_all_values(map_word word)
{
    for (size_t i = 0; i < word.text.size; i++)
        if (!strchr("\"'", word.text.data[i]))
            return false;
    return word.end_hole > word.first_hole;
}

static void take_argument(map_bash *bash, map_command *command, map_word word)
{
    command->argument_count++;
    switch (command->builtin) {
    case MAP_RUNS_CODE:
        map_bash_demand(bash, word, MAP_PLAIN_WORD);
        break;
    case MAP_CALCULATES:
        evaluate(bash, word, MAP_INTEGER);
        break;
    case MAP_TAKES_NAMES:
        evaluate(bash, word, MAP_PLAIN_WORD);
        break;
    case MAP_DECLARES:
        declare(bash, command, word);
        break;
    case MAP_CONDITIONAL:
        compare(bash, command, word);
        break;
    case MAP_CASE:
        if (command->argument_count == 2)
            map_bash_end_command(command);
        break;
    default:
        /* An element such as [key]=value, in the list that is assigned to an array. */
        if (word.text.data[0] == '[' && is_assignment(word.text))
            assign(bash, word);
        break;
    }
    bool may_follow_v = command->builtin == MAP_PRINTF
                            ? command->argument_count == 2
                            : command->builtin == MAP_TEST && word.end_hole > word.first_hole;
    if (may_follow_v && is_all_values(command->previous))
        map_bash_risk(bash, MAP_EVALUATES_VARIABLES);
    bool names_by_v = command->builtin == MAP_TEST || command->builtin == MAP_CONDITIONAL ||
                      (command->builtin == MAP_PRINTF && command->argument_count == 1);
    if (names_by_v && is_one_of(word.text, "-v"))
        command->next_word = MAP_PLAIN_WORD;
}

/* Any word may name a shell, as in "sudo sh -c ...". */
static void follow_shell(map_command *command, map_word word)
{
    const char *slash = memrchr(word.text.data, '/', word.text.size);
    const char *base = slash ? slash + 1 : word.text.data;
    if (command->shell_options && has_option(word.text, 'c'))
        command->next_word = MAP_PLAIN_WORD;
    if (!is_option(word.text) && !has_option(command->previous.text, 'o'))
        command->shell_options =
            is_one_of((map_text){base, word.text.size - (size_t)(base - word.text.data)},
                      "sh bash dash ksh zsh");
}

void map_bash_word(map_bash *bash, map_command *command, map_word word)
{
    if (command->shell_options)
        map_bash_demand(bash, word, command->next_word);
    else if (command->next_word != MAP_ANY_TEXT)
        evaluate(bash, word, command->next_word);
    command->next_word = MAP_ANY_TEXT;
    for (size_t i = word.first_hole; i < word.end_hole; i++)
        bash->holes[i].is_argument = command->builtin != MAP_NO_COMMAND_YET;
    if (is_one_of(word.text, "{"))
        map_bash_end_command(command);
    else if (command->builtin == MAP_NO_COMMAND_YET)
        name_command(bash, command, word);
    else
        take_argument(bash, command, word);
    follow_shell(command, word);
    command->previous = word;
}

void map_bash_end_command(map_command *command)
{
    if (command->builtin != MAP_CONDITIONAL)
        *command = (map_command){.open_cases = command->open_cases, .previous.text.data = ""};
}
