#include "process/options.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "bounds.h"
#include "tls.h"

enum { EXIT_USAGE = 2 };

static const char help[] =
    "usage: tf-server [OPTIONS]\n"
    "\n"
    "Runs the TaskForge server in the foreground. tf-cli starts one itself when none runs.\n"
    "\n"
    "  --home DIR        the state folder (default: $TASKFORGE_HOME, or "
    "$XDG_STATE_HOME/taskforge)\n"
    "  --workers N       workers of the queue \"default\" (at first, one per usable CPU)\n"
    "  --capacity N      waiting tasks of that queue (at first, 1000000)\n"
    "  --listen URL      also serve tls+tcp://HOST:PORT, with events on the next port\n"
    "  --tls DIR         the credentials for --listen, from tf-cli tls init\n"
    "  --background      detach, and return once the server listens\n"
    "  --detach-on-term  on SIGTERM exit at once, and leave running tasks to the next server\n"
    "  --help, --version\n"
    "\n"
    "SIGTERM or SIGINT lets running tasks finish; a second one cancels them. SIGUSR2 restarts.\n"
    "\n"
    "Examples:\n"
    "  tf-server --workers 4 --capacity 10\n"
    "  tf-server --listen tls+tcp://0.0.0.0:7070 --tls ~/taskforge-tls\n";

__attribute__((format(printf, 1, 2), noreturn)) static void refuse(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)fputs("tf-server: ", stderr);
    (void)vfprintf(stderr, format, arguments);
    (void)fputs("; see tf-server --help\n", stderr);
    va_end(arguments);
    exit(EXIT_USAGE);
}

static uint64_t number(const char *option, uint64_t least, uint64_t most)
{
    char *end = NULL;
    errno = 0;
    const uint64_t value = strtoull(optarg, &end, 10);
    if (*optarg < '0' || *optarg > '9' || *end || errno || value < least || value > most)
        refuse("--%s takes a number from %" PRIu64 " to %" PRIu64 ", not \"%s\"", option, least,
               most, optarg);
    return value;
}

static void take(tf_options *options, int letter, const char *word)
{
    switch (letter) {
    case 'H':
        options->home = optarg;
        break;
    case 'w':
        options->workers = (uint32_t)number("workers", 1, TF_MAX_WORKERS);
        break;
    case 'c':
        options->capacity = number("capacity", 0, INT64_MAX);
        options->set_capacity = true;
        break;
    case 'l':
        options->listen = optarg;
        break;
    case 't':
        options->tls = optarg;
        break;
    case 'b':
        options->detach = true;
        break;
    case 'd':
        options->detach_on_term = true;
        break;
    case 'L':
        options->lock_fd = (int)number("lock-fd", 3, INT_MAX);
        break;
    case 'h':
    case 'v':
        exit(fputs(letter == 'h' ? help : "tf-server " TF_VERSION "\n", stdout) < 0 ||
             fflush(stdout));
    default:
        refuse(letter == ':' ? "%s needs a value" : "unknown option %s", word);
    }
}

tf_options tf_options_parse(int argc, char **argv)
{
    static const struct option known[] = {
        {"home", required_argument, NULL, 'H'},
        {"workers", required_argument, NULL, 'w'},
        {"capacity", required_argument, NULL, 'c'},
        {"listen", required_argument, NULL, 'l'},
        {"tls", required_argument, NULL, 't'},
        {"background", no_argument, NULL, 'b'},
        {"detach-on-term", no_argument, NULL, 'd'},
        {"lock-fd", required_argument, NULL, 'L'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'v'},
        {0},
    };
    tf_options options = {.lock_fd = -1};
    for (int letter; (letter = getopt_long(argc, argv, ":h", known, NULL)) != -1;)
        take(&options, letter, argv[optind - 1]);
    if (optind < argc)
        refuse("unexpected argument \"%s\"", argv[optind]);
    if (!options.listen != !options.tls)
        refuse("--listen and --tls go together: there is no network mode without TLS");
    options.background = options.detach && !options.listen;
    char cause[512];
    tf_tls_address address;
    if (options.listen && !tf_tls_parse_address(options.listen, &address, cause, sizeof cause))
        refuse("%s", cause);
    return options;
}
