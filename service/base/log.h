/* The server's own log: one line per notable event, in the home, bounded in size.
 * Any thread may call. */
#ifndef TF_LOG_H
#define TF_LOG_H

#include <stdbool.h>
#include <stdint.h>

/* Lines go to standard error until this is called, and afterwards too if `echo` is set. The
 * current directory must be the home. */
void tf_log_open(bool echo);

void tf_log(const char *format, ...) __attribute__((format(printf, 1, 2)));

typedef struct tf_time_text {
    char text[32];
} tf_time_text;

/* A wall-clock time as 2027-01-02T09:00:00Z. */
tf_time_text tf_time_format(int64_t wall_us);

#endif
