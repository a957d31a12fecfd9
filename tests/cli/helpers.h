/* What the tests of tf-cli share. Ids are text, since they go into shell lines. */
#ifndef TF_TEST_CLI_HELPERS_H
#define TF_TEST_CLI_HELPERS_H

#include "support.h"

/* Runs `tf-cli submit WORDS`, and returns the id. */
const char *submit(const char *format, ...) PRINTF_LIKE(1, 2);
/* Submits `hold GATE`, with a new gate, and returns once it runs. */
const char *submit_held(const char *options, const char *gate);

json_t *status_of(const char *ref);
const char *state_of(const char *ref);
/* One field of each object that a line prints, with spaces between them. */
const char *column_of(const char *line, const char *name);

#endif
