/* Takes down what this process would hand to a child. */
#ifndef TF_CONTEXT_H
#define TF_CONTEXT_H

#include "arena.h"
#include "taskforge.pb-c.h"

/* This process's environment, umask and limits, with `cwd` or, if that is NULL, its directory.
 * The message lives in the arena. NULL, with errno set, on failure. Any thread may call. */
Tf__Context *tf_context_capture(tf_arena *arena, const char *cwd);

#endif
