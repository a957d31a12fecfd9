/* --dry-run: each command as a line that bash would run in the same way. */
#include "map/run.h"

#include "common/connect.h"
#include "common/output.h"
#include "common/report.h"
#include "common/text.h"

#include <stdlib.h>

static bool flush_before_read(void *unused)
{
    (void)unused;
    return cli_flush();
}

static bool print_command(const tf_task_spec *spec)
{
    const char *const line[] = {"bash", "-o", "pipefail", "-c", spec->argv[0], "bash", NULL};
    char *first = cli_quote(spec->shell ? line : spec->argv);
    char *parameters = spec->shell && spec->argv[1] ? cli_quote(spec->argv + 1) : NULL;
    bool printed = parameters ? cli_print("%s %s\n", first, parameters) : cli_print("%s\n", first);
    free(first);
    free(parameters);
    return printed;
}

int map_print_commands(map_tasks *tasks)
{
    tasks->input.before_read = flush_before_read;
    map_arena arena;
    map_arena_init(&arena);
    tf_status status = TF_OK;
    map_task task;
    while (status == TF_OK && map_tasks_next(tasks, &arena, &task)) {
        tf_key_state state = TF_KEY_NOT_FOUND;
        if (task.spec.key)
            status = tf_key_get(cli_client(), task.spec.key, &state);
        bool would_run = state == TF_KEY_NOT_FOUND || state == TF_KEY_FAILED;
        if (status == TF_OK && would_run && !print_command(&task.spec))
            status = TF_STOPPED;
        map_arena_clear(&arena);
    }
    map_arena_free(&arena);
    cli_flush();
    return status == TF_OK ? map_tasks_report(tasks) : cli_check(status);
}
