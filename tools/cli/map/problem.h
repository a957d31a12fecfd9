/* Why map cannot go on, kept until it can be said without breaking into the tasks' output. */
#ifndef MAP_PROBLEM_H
#define MAP_PROBLEM_H

#include <stdbool.h>
#include <stdint.h>

typedef struct map_problem {
    uint64_t line;      /* of the input; 0 if it is about none */
    char message[1024]; /* empty if there is no problem */
} map_problem;

/* Keeps the first problem only. Returns false, for its caller to return. */
__attribute__((format(printf, 3, 4))) bool map_fail(map_problem *problem, uint64_t line,
                                                    const char *format, ...);

static inline bool map_failed(const map_problem *problem)
{
    return problem->message[0] != '\0';
}

#endif
