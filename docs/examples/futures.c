/* Checksums the files named on the command line, in parallel, and prints the sums in order.
 *
 *     cc futures.c $(pkg-config --cflags --libs taskforge) -o futures && ./futures *.c
 */
#include <stdio.h>
#include <stdlib.h>
#include <taskforge.h>

static bool print(uint64_t task, tf_stream stream, const void *data, size_t size, void *user)
{
    (void)task;
    (void)user;
    return fwrite(data, 1, size, stream == TF_STDOUT ? stdout : stderr) == size;
}

static tf_status checksum(tf_client *client, char **files, int count, tf_future **futures,
                          int *failures)
{
    tf_status status = TF_OK;
    for (int i = 0; status == TF_OK && i < count; i++) {
        const char *argv[] = {"sha256sum", "--", files[i], NULL};
        const tf_task_spec spec = {.argv = argv, .timeout_ms = 60000};
        status = tf_submit_async(client, &spec, &futures[i]);
    }
    for (int i = 0; status == TF_OK && i < count; i++) {
        const tf_result *result = NULL;
        status = tf_future_wait(futures[i], TF_FOREVER, &result);
        if (status != TF_OK)
            break;
        *failures += result->state != TF_SUCCEEDED;
        status = tf_output_read(client, tf_future_id(futures[i]), NULL, print, NULL);
    }
    return status;
}

int main(int argc, char **argv)
{
    tf_future **futures = calloc((size_t)argc, sizeof(tf_future *));
    if (!futures)
        return EXIT_FAILURE;
    tf_client *client = NULL;
    int failures = 0;
    tf_status status = tf_connect(NULL, &client);
    if (status == TF_OK)
        status = checksum(client, argv + 1, argc - 1, futures, &failures);
    if (status != TF_OK)
        (void)fprintf(stderr, "%s: %s\n", tf_status_name(status), tf_last_error());
    for (int i = 0; i < argc; i++)
        tf_future_unref(futures[i]);
    free(futures);
    tf_close(client);
    return status == TF_OK && failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
