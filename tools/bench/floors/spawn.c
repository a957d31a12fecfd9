/* The floor for running commands: threads that call posix_spawn and wait, and nothing else. With
 * one thread it is also the stopwatch for whole processes. */
#include "bench.h"

#include <err.h>
#include <fcntl.h>
#include <getopt.h>
#include <pthread.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static const char usage[] = "usage: bench-spawn [OPTIONS] -- CMD ARG...\n"
                            "  -j N     N threads (1)\n"
                            "  -n N     run the command N times (1)\n"
                            "  -a FILE  run it once per line, which replaces the argument {}\n"
                            "  -o FILE  save the commands' output\n"
                            "  -s       sync that file before the clock stops";

typedef struct loop {
    char **argv;
    size_t argc;
    char **lines;
    size_t count;
    size_t threads;
    const char *output;
    bool sync;
    posix_spawn_file_actions_t actions;
    atomic_size_t next;
} loop;

static void read_lines(loop *work, const char *path)
{
    FILE *file = fopen(path, "re");
    if (file == NULL)
        err(1, "%s", path);
    char *line = NULL;
    size_t room = 0;
    size_t count = 0;
    while (getline(&line, &room, file) > 0)
        count++;
    if (fseek(file, 0, SEEK_SET) != 0)
        err(1, "%s", path);
    work->lines = bench_allocate(count, sizeof(char *));
    for (work->count = 0; work->count < count && getline(&line, &room, file) > 0; work->count++)
        work->lines[work->count] = bench_format("%.*s", (int)strcspn(line, "\n"), line);
    free(line);
    fclose(file);
}

static void parse(loop *work, int argc, char **argv)
{
    const char *list = NULL;
    for (int option; (option = getopt(argc, argv, "+j:n:a:o:s")) != -1;) {
        if (option == 'j')
            work->threads = bench_number(optarg);
        else if (option == 'n')
            work->count = bench_number(optarg);
        else if (option == 'a')
            list = optarg;
        else if (option == 'o')
            work->output = optarg;
        else if (option == 's')
            work->sync = true;
        else
            errx(2, "%s", usage);
    }
    if (optind == argc || work->threads == 0)
        errx(2, "%s", usage);
    work->argv = argv + optind;
    work->argc = (size_t)(argc - optind);
    if (list != NULL)
        read_lines(work, list);
}

static void *spawn_until_done(void *argument)
{
    loop *work = argument;
    char **argv = bench_allocate(work->argc + 1, sizeof(char *));
    char **placeholder = NULL;
    for (size_t i = 0; i < work->argc; i++) {
        argv[i] = work->argv[i];
        if (work->lines != NULL && strcmp(argv[i], "{}") == 0)
            placeholder = &argv[i];
    }
    for (size_t i; (i = atomic_fetch_add(&work->next, 1)) < work->count;) {
        if (placeholder != NULL)
            *placeholder = work->lines[i];
        pid_t pid = 0;
        int status = 0;
        const char *program = work->argv[0];
        bench_check(posix_spawnp(&pid, program, &work->actions, NULL, argv, environ), program);
        if (waitpid(pid, &status, 0) != pid || status != 0)
            errx(1, "%s ended with wait status %#x", program, (unsigned)status);
    }
    free((void *)argv);
    return NULL;
}

int main(int argc, char **argv)
{
    loop work = {.count = 1, .threads = 1, .output = "/dev/null"};
    parse(&work, argc, argv);
    const int output = open(work.output, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0600);
    if (output < 0)
        err(1, "%s", work.output);
    posix_spawn_file_actions_init(&work.actions);
    posix_spawn_file_actions_adddup2(&work.actions, output, STDOUT_FILENO);
    pthread_t *threads = bench_allocate(work.threads, sizeof(pthread_t));

    const double start = bench_seconds();
    for (size_t i = 1; i < work.threads; i++)
        bench_check(pthread_create(&threads[i], NULL, spawn_until_done, &work), "pthread_create");
    spawn_until_done(&work);
    for (size_t i = 1; i < work.threads; i++)
        pthread_join(threads[i], NULL);
    if (work.sync && fdatasync(output) != 0)
        err(1, "%s", work.output);
    bench_report("seconds", bench_seconds() - start);

    struct rusage children;
    getrusage(RUSAGE_CHILDREN, &children);
    bench_report("max_rss_bytes", (double)children.ru_maxrss * 1024);
    free(threads);
    return 0;
}
