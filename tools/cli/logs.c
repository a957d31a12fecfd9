#include "commands.h"
#include "common/connect.h"
#include "common/guard.h"
#include "common/output.h"
#include "common/refs.h"
#include "common/report.h"

#include <inttypes.h>

#define TASKS_PER_READ 512

static const cli_option follow = {
    .name = "follow", .letter = 'f', .help = "go on until the task has ended"};
static const cli_option tail = {.name = "tail",
                                .kind = CLI_NUMBER,
                                .value = "N",
                                .help = "start at the last N lines of each stream"};
static const cli_option attempt = {
    .name = "attempt",
    .kind = CLI_NUMBER,
    .value = "N",
    .help = "read attempt N, from 1, instead of the latest; --follow goes on to later ones",
    .min = 1,
    .max = UINT32_MAX};
static const cli_option only_stdout = {.name = "stdout", .help = "only its standard output"};
static const cli_option only_stderr = {.name = "stderr", .help = "only its standard error"};

typedef struct batch_reader {
    const tf_output_options *options;
    uint64_t records_read;
    uint64_t successor; /* of the task that was listed last, if that was superseded */
    uint64_t pending[TASKS_PER_READ];
    size_t pending_count;
    int exit_code;
} batch_reader;

static bool buffered_sink(uint64_t task, tf_stream stream, const void *data, size_t size,
                          void *user)
{
    (void)task;
    (void)user;
    return cli_write(stream, data, size);
}

static int read_task(uint64_t id, const tf_output_options *options)
{
    tf_output_sink *sink = options->follow ? cli_output_sink : buffered_sink;
    return cli_check(tf_output_read(cli_client(), id, options, sink, NULL));
}

static bool read_pending(batch_reader *reader)
{
    if (reader->pending_count > 0 && reader->exit_code == CLI_EXIT_OK)
        reader->exit_code =
            cli_check(tf_output_read_many(cli_client(), reader->pending, reader->pending_count,
                                          reader->options->stream, buffered_sink, NULL));
    reader->pending_count = 0;
    return reader->exit_code == CLI_EXIT_OK;
}

static bool read_record(batch_reader *reader, const tf_task *task)
{
    const tf_output_options *options = reader->options;
    reader->records_read++;
    if (options->tail || (options->follow && task->result.state <= TF_RUNNING)) {
        if (read_pending(reader) && cli_flush())
            reader->exit_code = read_task(task->id, options);
        return reader->exit_code == CLI_EXIT_OK;
    }
    reader->pending[reader->pending_count++] = task->id;
    return reader->pending_count < TASKS_PER_READ || read_pending(reader);
}

/* A successor is listed right after the task that it supersedes, unless it has been pruned or
 * waits for the batch. */
static bool read_successor(batch_reader *reader)
{
    while (reader->successor && reader->exit_code == CLI_EXIT_OK) {
        tf_task *task = NULL;
        tf_status status = tf_task_get(cli_client(), (tf_ref){.id = reader->successor}, &task);
        reader->successor = task ? task->superseded_by : 0;
        if (task && !reader->successor)
            read_record(reader, task);
        else if (status != TF_NOT_FOUND)
            reader->exit_code = cli_check(status);
        tf_task_free(task);
    }
    return reader->exit_code == CLI_EXIT_OK;
}

static bool visit_member(const tf_task *task, void *user)
{
    batch_reader *reader = user;
    if (task->id != reader->successor && !read_successor(reader))
        return false;
    reader->successor = task->superseded_by;
    return reader->successor || read_record(reader, task);
}

static int read_batch(uint64_t id, const tf_output_options *options)
{
    batch_reader reader = {.options = options};
    tf_list_options range = {.batch = id};
    tf_batch batch;
    tf_status status = tf_batch_get(cli_client(), id, &batch);
    while (status == TF_OK) {
        range.after_record = range.last_record;
        range.last_record = batch.records;
        if (range.last_record > range.after_record)
            status = tf_list(cli_client(), &range, visit_member, &reader);
        if (status != TF_OK || !read_successor(&reader) || !read_pending(&reader) || !cli_flush() ||
            !options->follow || batch.phase != TF_BATCH_OPEN)
            break;
        status = tf_batch_wait_records(cli_client(), id, batch.records, TF_FOREVER, &batch);
    }
    if (reader.exit_code || status != TF_OK)
        return reader.exit_code ? reader.exit_code : cli_check(status);
    if (reader.records_read < batch.records)
        return cli_error("batch:%" PRIu64 " has lost %" PRIu64 " of its %" PRIu64
                         " records to pruning, with their output",
                         id, batch.records - reader.records_read, batch.records);
    return CLI_EXIT_OK;
}

static int read_key(tf_ref ref, const tf_output_options *options)
{
    tf_task *task = NULL;
    tf_status status = tf_task_get(cli_client(), ref, &task);
    if (status != TF_OK)
        return cli_check(status);
    /* A pruned task whose key remembers no output has nothing missing. */
    bool empty = task->pruned && task->result.stdout_bytes + task->result.stderr_bytes == 0;
    int exit_code = empty ? CLI_EXIT_OK : read_task(task->id, options);
    tf_task_free(task);
    return exit_code;
}

static int run(const cli_args *args)
{
    cli_exclude(args, &only_stdout, &only_stderr);
    tf_ref ref = cli_ref(args->operands[0]);
    tf_output_options options = {
        .stream = cli_given(args, &only_stdout)   ? TF_STDOUT
                  : cli_given(args, &only_stderr) ? TF_STDERR
                                                  : TF_BOTH_STREAMS,
        .attempt = (uint32_t)cli_number(args, &attempt, 0),
        .tail = cli_given(args, &tail),
        .tail_lines = (uint64_t)cli_number(args, &tail, 0),
        .follow = cli_given(args, &follow),
    };
    if (ref.kind == TF_REF_BATCH && options.attempt)
        cli_usage_error("--attempt goes with one task, not with a batch");
    if (options.follow)
        cli_guard_watch();
    if (ref.kind == TF_REF_BATCH)
        return read_batch(ref.id, &options);
    return ref.kind == TF_REF_KEY ? read_key(ref, &options) : read_task(ref.id, &options);
}

const cli_command cli_logs_command = {
    .name = "logs",
    .usage = "[OPTIONS] REF",
    .summary = "print the output of a task or a batch",
    .details =
        "Prints the exact bytes: the task's standard output on standard output, and its "
        "standard error on standard error. Following a queued task waits for it to start. "
        "Exits 0 however the task ended.\n"
        "A batch is printed in the order of its input, each record from the latest task that "
        "ran it. If some of those have been pruned, the rest are printed and the exit code "
        "is 125.",
    .options = CLI_OPTIONS(&follow, &tail, &attempt, &only_stdout, &only_stderr),
    .operands = CLI_REF,
    .min_operands = 1,
    .max_operands = 1,
    .examples = CLI_EXAMPLES({"look in on a running task", "tf-cli logs --follow --tail 20 17"},
                             {"collect a batch's results", "tf-cli logs --stdout batch:3 > all"}),
    .run = run,
};
