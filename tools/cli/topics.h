/* The parts of the manual that belong to no one command. */
#ifndef CLI_TOPICS_H
#define CLI_TOPICS_H

#include "common/command.h"

typedef struct cli_term {
    const char *term;
    const char *meaning;
} cli_term;

typedef struct cli_topic {
    const char *name; /* for `tf-cli help NAME` */
    const char *title;
    const char *details;   /* as a command's */
    const char *heading;   /* what the terms are */
    const cli_term *terms; /* ends with an empty one */
} cli_topic;

extern const char cli_introduction[];
extern const cli_example cli_first_examples[]; /* ends with an empty one */
extern const cli_topic cli_topics[];           /* ends with an empty one */

#endif
