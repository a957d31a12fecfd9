#include "common/connect.h"

#include "common/output.h"
#include "common/report.h"

#include <stdlib.h>

static tf_client *client;

static void print_note(const char *note, void *user)
{
    (void)user;
    cli_note("%s", note);
}

static tf_client *connect_once(bool unstarted)
{
    if (client)
        return client;
    tf_client_options options = {.no_start = unstarted, .lazy = unstarted, .on_note = print_note};
    tf_status status = tf_connect(&options, &client);
    if (status != TF_OK)
        cli_quit(cli_output_finish(cli_check(status)));
    return client;
}

tf_client *cli_client(void)
{
    return connect_once(false);
}

tf_client *cli_client_without_start(void)
{
    return connect_once(true);
}

bool cli_server_is_remote(void)
{
    const char *server = getenv("TASKFORGE_SERVER");
    return server && *server;
}
