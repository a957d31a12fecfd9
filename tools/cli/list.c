#include "commands.h"
#include "common/connect.h"
#include "common/json.h"
#include "common/memory.h"
#include "common/output.h"
#include "common/parse.h"
#include "common/report.h"
#include "common/table.h"
#include "common/text.h"
#include "common/units.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The titles, the note and two lines of prompt. */
#define OTHER_SCREEN_ROWS 4
#define BATCH_PREFIX "batch:"

static const cli_option state = {.name = "state",
                                 .kind = CLI_CHOICE,
                                 .value = "S",
                                 .help = "only the tasks in this state",
                                 .choices = (const char *const[]){"queued", "running", "succeeded",
                                                                  "failed", "cancelled", NULL}};
static const cli_option batch = {.name = "batch",
                                 .kind = CLI_TEXT,
                                 .value = "ID",
                                 .help = "only the tasks of this batch, in the order of its input"};
static const cli_option limit = {
    .name = "limit", .kind = CLI_NUMBER, .value = "N", .help = "only the first N"};
static const cli_option last = {
    .name = "last", .kind = CLI_NUMBER, .value = "N", .help = "only the newest N"};
static const cli_option all = {.name = "all", .help = "every match, also on a terminal"};

enum { ID, STATE, QUEUE, TIME, DETAIL, LABEL, COMMAND, COLUMN_COUNT };

static const cli_column columns[COLUMN_COUNT] = {
    [ID] = {"ID", .right = true},     [STATE] = {"STATE", .is_state = true},
    [QUEUE] = {.title = "QUEUE"},     [TIME] = {"TIME", .right = true},
    [DETAIL] = {.title = "DETAIL"},   [LABEL] = {.title = "LABEL"},
    [COMMAND] = {.title = "COMMAND"},
};

/* A task, ready to print: as a line of JSON, or as cells. */
typedef struct row {
    struct row *next;
    char *json;
    char *cells[COLUMN_COUNT];
} row;

typedef struct listing {
    bool as_json;
    cli_table *table; /* opened with the first row, so that an error prints no titles */
    uint64_t room;    /* how many more rows may be held */
    row *held;        /* oldest first */
    bool more;
} listing;

static char *copy(const char *text)
{
    return text ? cli_need(strdup(text)) : NULL;
}

static char *detail_of(const tf_task *task)
{
    char outcome[CLI_OUTCOME_SIZE];
    if (task->waiting_for)
        return copy(task->waiting_for);
    if (task->superseded_by)
        return cli_format("%s, retried as %" PRIu64, cli_outcome(&task->result, outcome),
                          task->superseded_by);
    return copy(cli_outcome(&task->result, outcome));
}

static row *make_row(const listing *list, const tf_task *task)
{
    row *made = cli_array(1, sizeof *made);
    if (list->as_json) {
        made->json = cli_json_line(cli_json_task(task));
        return made;
    }
    char time[CLI_UNIT_SIZE];
    made->cells[ID] = cli_format("%" PRIu64, task->id);
    made->cells[STATE] = copy(tf_state_name(task->result.state));
    made->cells[QUEUE] = copy(task->queue);
    made->cells[TIME] = copy(cli_show_run_time(&task->result, time));
    made->cells[DETAIL] = detail_of(task);
    /* The keys of a batch are mostly digests, which would crowd out the command. */
    made->cells[LABEL] = task->key && !task->label && !task->batch ? cli_format("key:%s", task->key)
                                                                   : copy(task->label);
    made->cells[COMMAND] = cli_task_command(task);
    return made;
}

static cli_table *table_of(listing *list)
{
    if (!list->table)
        list->table = cli_table_open(columns, COLUMN_COUNT);
    return list->table;
}

static bool print_and_free(listing *list, row *shown)
{
    bool written = list->as_json ? cli_print("%s\n", shown->json)
                                 : cli_table_add(table_of(list), (const char *const *)shown->cells);
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        free(shown->cells[i]);
    free(shown->json);
    free(shown);
    return written;
}

static bool print_task(const tf_task *task, void *user)
{
    return print_and_free(user, make_row(user, task));
}

static bool hold_task(const tf_task *task, void *user)
{
    listing *list = user;
    list->more = list->room == 0;
    if (!list->more) {
        row *older = make_row(list, task);
        older->next = list->held;
        list->held = older;
        list->room--;
    }
    return true;
}

static tf_status print_newest(listing *list, tf_list_options options, uint64_t count)
{
    options.newest_first = true;
    options.limit = count + 1;
    list->room = count;
    tf_status status = tf_list(cli_client(), &options, hold_task, list);
    while (list->held) {
        row *oldest = list->held;
        list->held = oldest->next;
        print_and_free(list, oldest);
    }
    return status;
}

static uint64_t batch_id(const char *text)
{
    if (!text)
        return 0;
    if (strncmp(text, BATCH_PREFIX, strlen(BATCH_PREFIX)) == 0)
        text += strlen(BATCH_PREFIX);
    return (uint64_t)cli_require_number("--batch", text, 1, INT64_MAX);
}

static int run(const cli_args *args)
{
    cli_exclude(args, &limit, &last);
    cli_exclude(args, &limit, &all);
    cli_exclude(args, &last, &all);
    tf_list_options options = {
        .state = (tf_state)(TF_QUEUED + cli_number(args, &state, -1)),
        .queue = cli_text(args, &cli_only_queue_option),
        .batch = batch_id(cli_text(args, &batch)),
        .limit = (uint64_t)cli_number(args, &limit, 0),
    };
    listing list = {.as_json = cli_given(args, &cli_json_option)};
    cli_terminal terminal = cli_terminal_of(STDOUT_FILENO);
    bool fit_screen = terminal.present && !list.as_json && !cli_given(args, &limit) &&
                      !cli_given(args, &last) && !cli_given(args, &all);
    int64_t screenful =
        terminal.rows > OTHER_SCREEN_ROWS ? (int64_t)terminal.rows - OTHER_SCREEN_ROWS : 1;

    tf_status status = TF_OK;
    if (fit_screen || cli_given(args, &last))
        status = print_newest(&list, options, (uint64_t)cli_number(args, &last, screenful));
    else if (cli_number(args, &limit, 1) > 0)
        status = tf_list(cli_client(), &options, print_task, &list);
    if (list.table || (status == TF_OK && !list.as_json))
        cli_table_close(table_of(&list));
    if (fit_screen && list.more)
        cli_note("these are the newest %" PRId64 "; --all shows the rest", screenful);
    return cli_check(status);
}

const cli_command cli_list_command = {
    .name = "list",
    .usage = "[OPTIONS]",
    .summary = "show tasks, oldest first",
    .details = "On a terminal the table holds the newest tasks that fit the screen. Anywhere else "
               "it holds every match. DETAIL says what a task waits for, or why it failed.",
    .options =
        CLI_OPTIONS(&state, &cli_only_queue_option, &batch, &limit, &last, &all, &cli_json_option),
    .examples = CLI_EXAMPLES({"see the latest failures", "tf-cli list --state failed --last 10"},
                             {"export a batch", "tf-cli list --batch 3 --json > batch.jsonl"}),
    .run = run,
};
