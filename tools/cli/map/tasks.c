#include "map/tasks.h"

#include "common/report.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

/* More than Linux can exec, and than one request can carry. */
#define MAX_GROUP_BYTES ((size_t)32 * 1024 * 1024)

static map_source *open_source(map_tasks *tasks)
{
    const map_options *options = tasks->options;
    tasks->input.skip = options->skip;
    if (options->file && (tasks->input.fd = open(options->file, O_RDONLY | O_CLOEXEC)) < 0) {
        map_fail(&tasks->problem, 0, "cannot open %s: %s", options->file, strerror(errno));
        return NULL;
    }
    switch (options->form) {
    case MAP_LISTS:
        return map_lists_open(options->lists, &tasks->problem);
    case MAP_CSV:
        return map_csv_open(&tasks->input, options->delimiter, options->header, &tasks->problem);
    case MAP_JSONL:
        return map_jsonl_open(&tasks->input, &tasks->problem);
    default:
        tasks->input.ends = options->form == MAP_NUL_ENDED ? MAP_END_NUL : MAP_END_NEWLINE;
        return map_lines_open(&tasks->input);
    }
}

bool map_tasks_open(const map_options *options, map_tasks *tasks)
{
    *tasks = (map_tasks){.options = options, .input.fd = STDIN_FILENO};
    map_arena_init(&tasks->values);
    tasks->source = open_source(tasks);
    if (tasks->source)
        tasks->plan = map_plan_open(&options->task, options->words, tasks->source, &tasks->problem);
    if (tasks->plan && options->resume)
        tasks->resume = map_resume_open(options->resume, &options->task.spec, options->words);
    return tasks->plan != NULL;
}

void map_tasks_close(map_tasks *tasks)
{
    map_resume_close(tasks->resume);
    map_plan_close(tasks->plan);
    map_source_close(tasks->source);
    map_input_free(&tasks->input);
    if (tasks->input.fd > STDIN_FILENO)
        close(tasks->input.fd);
    map_buffer_free(&tasks->records);
    map_arena_free(&tasks->values);
}

/* The records before a bad one still make a task. */
static bool read_group(map_tasks *tasks, map_group *group)
{
    map_arena_clear(&tasks->values);
    tasks->records.size = 0;
    *group = (map_group){.full_count = tasks->options->group_size, .number = ++tasks->made};
    while (group->count < group->full_count && !tasks->ended) {
        map_record record;
        tasks->ended =
            !tasks->source->next(tasks->source, &tasks->values, &record, &tasks->problem);
        if (tasks->ended)
            break;
        if (tasks->values.used > MAX_GROUP_BYTES) {
            map_fail(&tasks->problem, record.line,
                     "one task's records are past the limit of 32 MiB; use a smaller -n");
            return false;
        }
        map_buffer_add(&tasks->records, &record, sizeof record);
        group->count++;
    }
    group->records = tasks->records.data;
    return group->count > 0;
}

bool map_tasks_next(map_tasks *tasks, map_arena *arena, map_task *task)
{
    map_group group;
    if (!read_group(tasks, &group))
        return false;
    task->line = group.records->line;
    map_problem problem;
    problem.message[0] = '\0';
    if (map_plan_fill(tasks->plan, &group, arena, &task->spec, &problem) && tasks->resume)
        task->spec.key = map_resume_key(tasks->resume, &group, arena, &problem);
    if (map_failed(&problem)) {
        tasks->problem = problem;
        return false;
    }
    task->tag = tasks->options->tag ? map_plan_tag(tasks->plan, &group, arena) : NULL;
    return true;
}

void map_tasks_note(const map_tasks *tasks, uint64_t line, const char *message)
{
    const map_options *options = tasks->options;
    bool by_line = options->form != MAP_NUL_ENDED && options->form != MAP_LISTS;
    if (line == 0)
        cli_note("%s", message);
    else
        cli_note("%s%s%s %" PRIu64 ": %s", options->file ? options->file : "",
                 options->file ? ", " : "", by_line ? "line" : "record", line, message);
}

int map_tasks_report(const map_tasks *tasks)
{
    if (!map_failed(&tasks->problem))
        return CLI_EXIT_OK;
    map_tasks_note(tasks, tasks->problem.line, tasks->problem.message);
    return CLI_EXIT_USAGE;
}
