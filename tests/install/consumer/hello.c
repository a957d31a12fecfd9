#include <stdio.h>
#include <taskforge.h>

static bool print(uint64_t task, tf_stream stream, const void *data, size_t size, void *user)
{
    (void)task, (void)stream, (void)user;
    return fwrite(data, 1, size, stdout) == size;
}

int main(void)
{
    const char *argv[] = {"echo", "hello from C", NULL};
    tf_client *client = NULL;
    tf_future *future = NULL;
    if (tf_connect(NULL, &client) != TF_OK ||
        tf_submit(client, &(tf_task_spec){.argv = argv}, &future) != TF_OK ||
        tf_future_follow(future, 30000, print, NULL) != TF_OK) {
        fprintf(stderr, "%s\n", tf_last_error());
        return 1;
    }
    tf_future_unref(future);
    tf_close(client);
    return 0;
}
