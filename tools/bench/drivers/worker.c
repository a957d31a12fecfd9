/* The trivial warm worker. With the argument "echo" it answers with each request's arguments. */
#include "driver.h"

#include <string.h>

static int answer(const char *const *argv, size_t count, tf_reply *reply, void *user)
{
    const bool *echo = user;
    for (size_t i = 0; *echo && i < count; i++) {
        must(tf_reply_write(reply, argv[i], strlen(argv[i])));
        must(tf_reply_write(reply, "\n", 1));
    }
    return 0;
}

int main(int argc, char **argv)
{
    bool echo = argc == 2 && strcmp(argv[1], "echo") == 0;
    must(tf_worker_serve(answer, &echo));
    return 0;
}
