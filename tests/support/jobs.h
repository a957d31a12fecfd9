/* Running programs and bash lines. Each has a session of its own, default signals and empty input.
 * Output is captured in files, so a job never blocks on it. */
#ifndef TF_TEST_JOBS_H
#define TF_TEST_JOBS_H

#include "fixture.h"

#include <sys/types.h>

typedef struct outcome {
    int status; /* the exit code, or 128 plus the signal */
    const char *out;
    size_t out_size;
    const char *err;
    const char *command;
} outcome;

/* To the end. A line is a printf format, run by bash -o pipefail. */
outcome run_argv(const char *const *argv);
#define RUN(...) run_argv(ARGV(__VA_ARGS__))
outcome sh(const char *format, ...) PRINTF_LIKE(1, 2);
/* The standard output of a line that must exit 0. */
const char *sh_ok(const char *format, ...) PRINTF_LIKE(1, 2);

/* Shows the command and its output on a mismatch; evaluates to the outcome. */
#define assert_exit(result, status) check_exit(result, status, __FILE__, __LINE__)
outcome check_exit(outcome result, int status, const char *file, int line);

/* In the background. Bash replaces itself with a line's only command, so signals reach that. */
typedef struct job job;
job *job_start(const char *const *argv);
job *job_sh(const char *format, ...) PRINTF_LIKE(1, 2);
/* On a controlling terminal of 24 rows by 100 columns. All that it shows counts as `out`. */
job *job_on_terminal(const char *format, ...) PRINTF_LIKE(1, 2);

pid_t job_pid(const job *started);
bool job_running(job *started);
void job_signal(job *started, int signal);
/* Types on its terminal; "\x03" is Ctrl-C. */
void job_type(job *started, const char *keys);
/* What it has printed so far. */
const char *job_out(job *started);
const char *job_err(job *started);
outcome job_wait(job *started);

#endif
