/* How the library's calls fail: a status, and a message kept for tf_last_error(). */
#ifndef TF_FAILURE_H
#define TF_FAILURE_H

#include "taskforge.h"

#define TF_MESSAGE_SIZE 1024

/* Sets this thread's message, which may be one of the arguments, and returns `status`. */
tf_status tf_fail(tf_status status, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The same with ": " and errno's text after the message. The status follows from errno:
 * TF_NO_MEMORY, TF_DENIED or TF_SYSTEM. */
tf_status tf_fail_errno(const char *format, ...) __attribute__((format(printf, 1, 2)));

tf_status tf_fail_memory(void);

/* Notes that this process now has threads which a forked child would lack. */
void tf_watch_forks(void);

/* True, with the message set, in the child of a process that called tf_watch_forks(). */
bool tf_forked(void);

#endif
