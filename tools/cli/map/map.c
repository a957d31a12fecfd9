/* tf-cli map: its description, and the reading of its command line. */
#include "commands.h"
#include "common/report.h"
#include "map/perform.h"

#include <string.h>

static const cli_option file = {.name = "arg-file",
                                .letter = 'a',
                                .kind = CLI_FILE,
                                .value = "FILE",
                                .help = "read records from this file, not standard input"};
static const cli_option null = {.name = "null", .letter = '0', .help = "records end in NUL"};
static const cli_option csv = {.name = "csv", .help = "records are CSV rows, under a header"};
static const cli_option delimiter = {
    .name = "delimiter",
    .kind = CLI_TEXT,
    .value = "CHAR",
    .help =
        "what separates CSV columns; \\t is a tab (default: the one in the header, or a comma)"};
static const cli_option no_header = {.name = "no-header", .help = "the first CSV row is a record"};
static const cli_option jsonl = {.name = "jsonl", .help = "records are JSON values, one on a line"};
static const cli_option skip = {.name = "skip",
                                .kind = CLI_NUMBER,
                                .value = "N",
                                .help = "pass over the first N lines, such as a title"};
static const cli_option group = {.name = "max-args",
                                 .letter = 'n',
                                 .kind = CLI_NUMBER,
                                 .value = "N",
                                 .help = "give each task N records",
                                 .min = 1,
                                 .max = 100000};
static const cli_option jobs = {.name = "jobs",
                                .letter = 'j',
                                .kind = CLI_NUMBER,
                                .value = "N",
                                .help = "run N at once, on a queue of their own",
                                .min = 1,
                                .max = 1024};
static const cli_option keep_order = {
    .name = "keep-order", .letter = 'k', .help = "print outputs in the order of the input"};
static const cli_option tag = {.name = "tag", .help = "start each line with its record and a tab"};
static const cli_option halt = {.name = "halt",
                                .kind = CLI_NUMBER,
                                .value = "N",
                                .help = "start no task after N failures",
                                .min = 1};
static const cli_option halt_now = {.name = "halt-now",
                                    .kind = CLI_NUMBER,
                                    .value = "N",
                                    .help = "the same, and cancel those that are running",
                                    .min = 1};
static const cli_option resume = {.name = "resume",
                                  .kind = CLI_TEXT,
                                  .value = "NAME",
                                  .help = "skip what has succeeded under this name"};
static const cli_option dry_run = {.name = "dry-run", .help = "print the commands, and run none"};
static const cli_option detach = {
    .name = "detach", .help = "print batch:ID once all is accepted, and leave it running"};
static const cli_option quiet = {
    .name = "quiet", .letter = 'q', .help = "show no progress bar and no summary"};

static void refuse_conflicts(const cli_args *args)
{
    static const cli_option *const pairs[][2] = {
        {&null, &csv},
        {&null, &jsonl},
        {&csv, &jsonl},
        {&jobs, &cli_queue_option},
        {&resume, &cli_key_option},
        {&halt, &halt_now},
        {&detach, &halt},
        {&detach, &halt_now},
        {&detach, &tag},
    };
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++)
        cli_exclude(args, pairs[i][0], pairs[i][1]);
    if (!cli_given(args, &csv) && (cli_given(args, &delimiter) || cli_given(args, &no_header)))
        cli_usage_error("--delimiter and --no-header go with --csv");
    size_t files = 0;
    for (size_t i = 0; i < args->value_count; i++)
        files += args->values[i].option == &file;
    if (files > 1)
        cli_usage_error("-a takes one file; join several with cat, or with paste and --csv");
}

static char read_delimiter(const char *text)
{
    if (!text)
        return 0;
    if (strcmp(text, "\\t") == 0 || strcmp(text, "tab") == 0)
        return '\t';
    if (strlen(text) != 1 || strchr("\"\r\n", *text))
        cli_usage_error("--delimiter takes one byte other than a quote or a line end, not \"%s\"",
                        text);
    return *text;
}

static void read_operands(const cli_args *args, map_options *options)
{
    options->words.items = args->operands;
    for (const char *const *word = args->operands; *word; word++) {
        if (strcmp(*word, "::::") == 0 || strcmp(*word, "::::+") == 0)
            cli_usage_error("%s is not supported; read a file with -a FILE", *word);
        if (!options->lists && map_lists_start(*word))
            options->lists = word;
        options->words.count += !options->lists;
    }
    /* A warm worker's request may be the record alone. */
    if (options->words.count == 0 && (!options->task.spec.queue || options->task.spec.shell))
        cli_usage_error("map needs a command; to run each line as one, use: map -- bash -c {}");
    if (options->lists && (options->form != MAP_LINES || options->file || options->skip))
        cli_usage_error("::: gives the records, so -a, -0, --csv, --jsonl and --skip do not apply");
    if (options->lists)
        options->form = MAP_LISTS;
}

static void read_options(const cli_args *args, map_options *options)
{
    refuse_conflicts(args);
    *options = (map_options){
        .form = cli_given(args, &csv)     ? MAP_CSV
                : cli_given(args, &jsonl) ? MAP_JSONL
                : cli_given(args, &null)  ? MAP_NUL_ENDED
                                          : MAP_LINES,
        .file = cli_text(args, &file),
        .delimiter = read_delimiter(cli_text(args, &delimiter)),
        .header = !cli_given(args, &no_header),
        .skip = (uint64_t)cli_number(args, &skip, 0),
        .group_size = (size_t)cli_number(args, &group, 1),
        .jobs = (uint32_t)cli_number(args, &jobs, 0),
        .halt = (uint64_t)cli_number(args, &halt, cli_number(args, &halt_now, 0)),
        .halt_cancels = cli_given(args, &halt_now),
        .resume = cli_text(args, &resume),
        .replay = !cli_given(args, &cli_no_replay_option),
        .keep_order = cli_given(args, &keep_order),
        .tag = cli_given(args, &tag),
        .quiet = cli_given(args, &quiet),
        .detach = cli_given(args, &detach),
        .dry_run = cli_given(args, &dry_run),
    };
    cli_task_read_options(args, &options->task);
    read_operands(args, options);
    if (options->resume && (!*options->resume || strchr(options->resume, '/')))
        cli_usage_error("--resume takes a name without a slash, not \"%s\"", options->resume);
    if (options->file && strcmp(options->file, "-") == 0)
        options->file = NULL;
    const char *input = options->task.spec.stdin_path;
    if (input && !options->file && !options->lists &&
        (strcmp(input, "-") == 0 || strcmp(input, "/dev/stdin") == 0))
        cli_usage_error(
            "standard input holds the records; give them with -a FILE to use --stdin -");
}

static int run(const cli_args *args)
{
    map_options options;
    read_options(args, &options);
    const int exit_code = map_perform(args, &options);
    cli_task_free(&options.task);
    return exit_code;
}

const cli_command cli_map_command = {
    .name = "map",
    .usage = "[OPTIONS] -- CMD ARG... [::: VALUE...]...",
    .summary = "run a command for each record of the input",
    .details =
        "Records are the lines of standard input or of -a FILE, or every combination of the lists "
        "after ::: (a list after :::+ is paired with the one before it). Each task's output is "
        "printed whole as it ends. The exit code is 123 if a task did not succeed, and 2 for a "
        "record that cannot be used.\n"
        "{} is the record, {#} the task's number, {1} a field and {name} a column or JSON field. "
        "Before the closing brace, . removes the extension, / the directory, /. both, and // keeps "
        "only the directory. {{}} is the text {}. Placeholders also work in --key, --label, --env, "
        "--cwd, --stdin and --after. With none anywhere, the record is appended. A value stays one "
        "argument, and under --shell it stays text.\n"
        "INT, TERM or a broken output pipe cancels the tasks. After HUP or KILL they run on, and "
        "batch:ID names them for wait, logs, cancel and retry.",
    .options = CLI_OPTIONS(&file, &null, &csv, &delimiter, &no_header, &jsonl, &skip, &group, &jobs,
                           &keep_order, &tag, &halt, &halt_now, &resume, &cli_no_replay_option,
                           &dry_run, &detach, &quiet),
    .task_options = true,
    .operands = CLI_PROGRAM,
    .examples = CLI_EXAMPLES(
        {"compress files, four at a time", "tf-cli map -j 4 -- gzip ::: *.log"},
        {"checksum a tree, skipping what an earlier run has done",
         "find . -type f -print0 | tf-cli map -0 -k --resume sums -- sha256sum"},
        {"use a table's columns in a pipeline",
         "tf-cli map --csv -a samples.csv --shell -- 'sort {path} | uniq -c > {name}.counts'"}),
    .run = run,
};
