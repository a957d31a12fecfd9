#include "map/plan.h"

#include "common/memory.h"
#include "map/shell_line.h"

#include <stdlib.h>
#include <string.h>

typedef struct templates {
    map_template *items;
    size_t count;
} templates;

struct map_plan {
    tf_task_spec spec;
    templates words;
    map_shell_line line;
    map_template key, label, cwd, stdin_path; /* with no text if the option is absent */
    templates env, after;
    map_template whole; /* {} */
    size_t placeholder_count;

    map_source *source;
    map_arena arena;
    map_scratch scratch;
};

static map_template parse(map_plan *plan, const char *text, map_problem *problem)
{
    map_template parsed = {0};
    if (text)
        map_template_parse(text, plan->source, &plan->arena, &parsed, problem);
    plan->placeholder_count += parsed.count;
    return parsed;
}

/* Leaves room for one more. */
static templates parse_all(map_plan *plan, map_values texts, map_problem *problem)
{
    map_template *items = map_arena_alloc(&plan->arena, (texts.count + 1) * sizeof *items);
    for (size_t i = 0; i < texts.count; i++)
        items[i] = parse(plan, texts.items[i], problem);
    return (templates){items, texts.count};
}

static void parse_options(map_plan *plan, const cli_task *task, map_problem *problem)
{
    plan->env = parse_all(plan, map_values_of(task->spec.env), problem);
    plan->after = parse_all(plan, (map_values){task->after_text, task->spec.after_count}, problem);
    plan->key = parse(plan, task->spec.key, problem);
    plan->label = parse(plan, task->spec.label, problem);
    plan->cwd = parse(plan, task->spec.cwd, problem);
    plan->stdin_path = parse(plan, task->spec.stdin_path, problem);
    if (task->spec.key && plan->key.count == 0)
        map_fail(problem, 0,
                 "--key needs a placeholder, as in --key 'job-{}': with one key for all, only the "
                 "first record would run");
}

static void parse_line(map_plan *plan, map_values words, map_problem *problem)
{
    map_buffer text = {0};
    for (size_t i = 0; i < words.count; i++) {
        map_buffer_add_text(&text, i > 0 ? " " : "");
        map_buffer_add_text(&text, words.items[i]);
    }
    map_template line = parse(plan, map_arena_copy(&plan->arena, text.data, text.size), problem);
    bool append = plan->placeholder_count == 0;
    if (append) {
        while (text.size > 0 && ((const char *)text.data)[text.size - 1] == '\n')
            text.size--;
        map_buffer_add_text(&text, " {}");
        line = parse(plan, map_arena_take(&plan->arena, &text), problem);
    }
    map_buffer_free(&text);
    if (map_failed(problem) || !map_shell_prepare(&line, &plan->arena, &plan->line, problem))
        return;
    if (append && !plan->line.holes[0].is_argument)
        map_fail(problem, 0,
                 "--shell: the line does not end in a command that the record could be appended "
                 "to; write {} where it belongs");
}

map_plan *map_plan_open(const cli_task *task, map_values words, map_source *source,
                        map_problem *problem)
{
    map_plan *plan = cli_array(1, sizeof *plan);
    plan->spec = task->spec;
    plan->source = source;
    map_arena_init(&plan->arena);
    map_template_parse("{}", source, &plan->arena, &plan->whole, problem);
    parse_options(plan, task, problem);
    if (task->spec.shell) {
        parse_line(plan, words, problem);
    } else {
        plan->words = parse_all(plan, words, problem);
        if (plan->placeholder_count == 0)
            plan->words.items[plan->words.count++] = plan->whole;
    }
    if (!map_failed(problem))
        return plan;
    map_plan_close(plan);
    return NULL;
}

void map_plan_close(map_plan *plan)
{
    if (!plan)
        return;
    map_scratch_free(&plan->scratch);
    map_arena_free(&plan->arena);
    free(plan);
}

/* What every expansion for one task needs. */
typedef struct filling {
    map_scratch *scratch;
    const map_group *group;
    map_arena *arena;
    map_problem *problem;
} filling;

static const char *fill_text(const filling *with, const map_template *text)
{
    if (text->count == 0)
        return text->text.data;
    return map_expand_text(text, with->group, with->scratch, with->arena, with->problem);
}

/* To the library an empty value is an absent one, and the task would run without it. */
static const char *fill_required(const filling *with, const map_template *text, const char *option)
{
    const char *value = fill_text(with, text);
    if (text->count > 0 && !*value)
        map_fail(with->problem, with->group->records->line, "%s is empty for this record", option);
    return value;
}

static const char *const *fill_env(const filling *with, templates env)
{
    if (env.count == 0)
        return NULL;
    const char **entries = map_arena_alloc(with->arena, (env.count + 1) * sizeof *entries);
    for (size_t i = 0; i < env.count; i++)
        entries[i] = fill_text(with, &env.items[i]);
    entries[env.count] = NULL;
    return entries;
}

static const tf_dependency *fill_after(const filling *with, templates after,
                                       const tf_dependency *kinds)
{
    if (after.count == 0)
        return NULL;
    tf_dependency *all = map_arena_copy(with->arena, kinds, after.count * sizeof *all);
    for (size_t i = 0; i < after.count; i++)
        if (tf_ref_parse(fill_text(with, &after.items[i]), &all[i].ref) != TF_OK)
            map_fail(with->problem, with->group->records->line, "--after: %s", tf_last_error());
    return all;
}

bool map_plan_fill(map_plan *plan, const map_group *group, map_arena *arena, tf_task_spec *spec,
                   map_problem *problem)
{
    map_scratch *scratch = &plan->scratch;
    if (plan->spec.shell)
        map_shell_expand(&plan->line, group, scratch, arena, problem);
    for (size_t i = 0; i < plan->words.count; i++)
        map_expand_words(&plan->words.items[i], group, scratch, arena, problem);
    *(const char **)map_buffer_extend(&scratch->words, sizeof(char *)) = NULL;

    const filling with = {scratch, group, arena, problem};
    *spec = plan->spec;
    spec->argv = map_arena_take(arena, &scratch->words);
    spec->key = fill_required(&with, &plan->key, "--key");
    spec->label = fill_text(&with, &plan->label);
    spec->cwd = fill_required(&with, &plan->cwd, "--cwd");
    spec->stdin_path = fill_required(&with, &plan->stdin_path, "--stdin");
    spec->env = fill_env(&with, plan->env);
    spec->after = fill_after(&with, plan->after, plan->spec.after);
    return !map_failed(problem);
}

const char *map_plan_tag(map_plan *plan, const map_group *group, map_arena *arena)
{
    return map_expand_text(&plan->whole, group, &plan->scratch, arena, NULL);
}
