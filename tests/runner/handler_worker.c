/* A worker on tf_worker_serve() whose handler misbehaves as its argument asks. */
#include <stdio.h>
#include <string.h>

#include <taskforge.h>

static int handle(const char *const *argv, size_t count, tf_reply *reply, void *user)
{
    static char block[1024 * 1024];
    (void)user;
    const char *deed = count > 0 ? argv[0] : "";
    if (strcmp(deed, "chatter") == 0) {
        printf("chatter, and input ends: %d\n", getchar() == EOF);
    } else if (strcmp(deed, "latin-1") == 0) {
        tf_reply_write(reply, "\xe9", 1);
    } else if (strcmp(deed, "flood") == 0) {
        memset(block, 'x', sizeof block);
        while (tf_reply_write(reply, block, sizeof block) == TF_OK)
            continue;
    }
    tf_reply_write(reply, deed, strlen(deed));
    return 0;
}

int main(void)
{
    return tf_worker_serve(handle, NULL) == TF_OK ? 0 : 1;
}
