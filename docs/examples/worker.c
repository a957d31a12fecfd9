/* A warm worker that answers each request with the sum of its arguments.
 *
 *     cc worker.c -o worker $(pkg-config --cflags --libs taskforge)
 *     tf-cli queue set sums --worker -- ./worker
 *     tf-cli run --queue sums -- 1 2 3.5
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <taskforge.h>

static int add(const char *const *argv, size_t count, tf_reply *reply, void *user)
{
    (void)user;
    char line[128];
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        char *end = NULL;
        sum += strtod(argv[i], &end);
        if (end == argv[i] || *end) {
            snprintf(line, sizeof line, "argument %zu is not a number\n", i + 1);
            tf_reply_write(reply, line, strlen(line));
            return 1;
        }
    }
    snprintf(line, sizeof line, "%g\n", sum);
    tf_reply_write(reply, line, strlen(line));
    return 0;
}

int main(void)
{
    if (tf_worker_serve(add, NULL) == TF_OK)
        return 0;
    fprintf(stderr, "worker: %s\n", tf_last_error());
    return 1;
}
