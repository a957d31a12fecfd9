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

static void add_word(map_buffer *words, const char *word)
{
    *(const char **)map_buffer_extend(words, sizeof word) = word;
}

static void add_words(map_buffer *words, const char *const *more)
{
    for (; more && *more; more++)
        add_word(words, *more);
}

static char *quote_command(const tf_task_spec *spec)
{
    map_buffer words = {0};
    if (spec->clean_env || spec->cwd || spec->env)
        add_word(&words, "env");
    if (spec->clean_env)
        add_word(&words, "-i");
    if (spec->cwd)
        add_words(&words, (const char *const[]){"-C", spec->cwd, NULL});
    add_words(&words, spec->env);
    if (spec->shell)
        add_words(&words, (const char *const[]){"bash", "-o", "pipefail", "-c", spec->argv[0],
                                                "bash", NULL});
    add_words(&words, spec->shell ? spec->argv + 1 : spec->argv);
    add_word(&words, NULL);
    char *line = cli_quote(words.data);
    map_buffer_free(&words);
    return line;
}

static bool print_command(const tf_task_spec *spec)
{
    char *command = quote_command(spec);
    char *input = cli_quote((const char *const[]){spec->stdin_path, NULL});
    bool printed = cli_print("%s%s%s%s\n", command, spec->stdin_path ? " < " : "", input,
                             spec->merge_output ? " 2>&1" : "");
    free(command);
    free(input);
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
