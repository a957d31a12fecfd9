/* A --shell line whose values never become part of its text. They are passed as parameters, and
 * each placeholder is replaced by a reference that suits the quotes around it. */
#ifndef MAP_SHELL_LINE_H
#define MAP_SHELL_LINE_H

#include "map/bash.h"
#include "map/template.h"

typedef struct map_shell_line {
    map_template text;
    const map_hole *holes; /* one for each placeholder */
    map_risk risk;
    bool uses_copy; /* of the parameters, in an array */
} map_shell_line;

/* *line lives in `arena`. */
bool map_shell_prepare(const map_template *text, map_arena *arena, map_shell_line *line,
                       map_problem *problem);

/* Adds the line and then its parameters to scratch->words, which must be empty. A value that bash
 * would evaluate is a problem. */
void map_shell_expand(const map_shell_line *line, const map_group *group, map_scratch *scratch,
                      map_arena *arena, map_problem *problem);

#endif
