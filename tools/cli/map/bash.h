/* Reads a bash line far enough to know how each placeholder is quoted, and whether bash would
 * evaluate what stands there. bash_syntax.c knows quoting; bash_words.c knows the builtins. */
#ifndef MAP_BASH_H
#define MAP_BASH_H

#include "map/input.h"

typedef enum map_quoting {
    MAP_UNQUOTED,
    MAP_EXPANDING, /* in double quotes, a here-document or arithmetic */
    MAP_SINGLE_QUOTED,
    MAP_DOLLAR_QUOTED, /* $'...' */
} map_quoting;

/* What a value must be for bash to leave it as it is, from the least strict. */
typedef enum map_demand { MAP_ANY_TEXT, MAP_PLAIN_WORD, MAP_INTEGER } map_demand;

/* A value can reach any of these through a variable, wherever its placeholder stands. */
typedef enum map_risk {
    MAP_NO_RISK,
    MAP_EVALUATES_VARIABLES, /* runs a command in a value such as a[$(...)] */
    MAP_EXPANDS_TWICE,       /* runs any $(...) in a value */
} map_risk;

typedef struct map_hole {
    map_quoting quoting;
    map_demand demand;
    bool is_argument; /* of a command, not its name, a comment or a here-document */
} map_hole;

/* A quoted here-document expands nothing, so one with a placeholder is rewritten unquoted. */
typedef enum map_edit { MAP_KEEP, MAP_DROP, MAP_ESCAPE } map_edit;

typedef struct map_bash {
    map_hole *holes; /* the caller's, zeroed: one for each NUL of the line */
    map_edit *edits; /* the caller's, zeroed: one for each byte */
    size_t hole_count;
    map_risk risk;
    const char *refusal; /* why no reference would be right, or NULL */
} map_bash;

/* `line` has a NUL for each placeholder. */
void map_bash_scan(map_text line, map_bash *bash);

/* ---- Between the two files ---- */

typedef struct map_word {
    map_text text;
    size_t first_hole; /* its holes go from here to end_hole */
    size_t end_hole;
} map_word;

typedef enum map_builtin {
    MAP_NO_COMMAND_YET,
    MAP_ORDINARY,
    MAP_RUNS_CODE,
    MAP_CALCULATES,
    MAP_TAKES_NAMES,
    MAP_DECLARES,
    MAP_PRINTF,
    MAP_TEST,
    MAP_CONDITIONAL, /* [[, which goes on across && and || */
    MAP_CASE,
} map_builtin;

typedef struct map_command {
    map_builtin builtin;
    size_t argument_count;
    map_demand next_word;
    map_demand declared; /* for the values of a declaration */
    bool shell_options;  /* a shell has been named, and only options have followed */
    map_word previous;
    size_t open_cases; /* lasts from command to command */
} map_command;

void map_bash_word(map_bash *bash, map_command *command, map_word word);
void map_bash_end_command(map_command *command);
void map_bash_demand(map_bash *bash, map_word word, map_demand demand);
void map_bash_risk(map_bash *bash, map_risk risk);

/* Bash evaluates this text after it has expanded it. */
void map_bash_evaluated(map_bash *bash, map_text text, map_demand demand);

/* How many of the first bytes could be a variable's name. */
size_t map_bash_name_size(map_text text);

#endif
