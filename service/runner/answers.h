/* Bazel's JSON worker protocol: requests as text, and answers out of text. No I/O. */
#ifndef TF_RUNNER_ANSWERS_H
#define TF_RUNNER_ANSWERS_H

#include "bytes.h"
#include "handoff/frame.h"

/* Adds a request and its newline. False, and nothing is added, if an argument is not UTF-8. */
bool tf_request_append(tf_buffer *buffer, const tf_bytes *arguments, size_t count);

/* The caller adds the program's output to `text`. The zero value is empty. */
typedef struct tf_answers {
    tf_buffer text;
    size_t scanned; /* how far the search for the end of the first answer has come */
    size_t depth;
    bool in_string;
    bool escaped;
} tf_answers;

typedef struct tf_answer {
    int32_t exit_code;
    tf_bytes output;
    const char *fault; /* what the program did wrong, to follow "the worker" */
} tf_answer;

/* Consumes the next answer if it is whole, or sets `fault`. What *answer holds is in the arena. */
tf_frame_status tf_answers_next(tf_answers *answers, tf_arena *arena, tf_answer *answer);

/* Whether there is more than white space. */
bool tf_answers_pending(tf_answers *answers);

/* What the program did wrong, if the pending text came when no answer was due. */
const char *tf_answers_unasked(const tf_answers *answers, tf_arena *arena);

#endif
