/* A pipelining client for beanstalkd on loopback. The producer writes every put without waiting for
 * a reply. Each consumer reserves WINDOW jobs at a time, and sends their deletes in one write with
 * its next reserves. Every reply is checked. */
#include "bench.h"

#include <arpa/inet.h>
#include <err.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BODY "/bin/true"

enum { CONSUMERS = 2, LINE_BYTES = 128 };

typedef struct connection {
    FILE *in;
    FILE *out;
    size_t jobs;
    size_t window;
    pthread_t thread;
} connection;

static connection connect_to(size_t port, size_t jobs, size_t window)
{
    const struct sockaddr_in address = {.sin_family = AF_INET,
                                        .sin_port = htons((uint16_t)port),
                                        .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    const int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (fd < 0 || connect(fd, (const struct sockaddr *)&address, sizeof address) != 0 ||
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) != 0)
        err(1, "port %zu", port);
    const connection link = {
        .in = fdopen(fd, "r"), .out = fdopen(dup(fd), "w"), .jobs = jobs, .window = window};
    if (link.in == NULL || link.out == NULL)
        err(1, "fdopen");
    return link;
}

/* Reads a line that must begin with `word`, and returns the number after it. */
static unsigned long expect(const connection *link, const char *word)
{
    char line[LINE_BYTES] = "";
    if (fgets(line, sizeof line, link->in) == NULL || strncmp(line, word, strlen(word)) != 0)
        errx(1, "expected %s from beanstalkd, not \"%s\"", word, line);
    return strtoul(line + strlen(word), NULL, 10);
}

static void *produce(void *argument)
{
    const connection *link = argument;
    for (size_t i = 0; i < link->jobs; i++)
        fprintf(link->out, "put 0 0 600 %zu\r\n" BODY "\r\n", strlen(BODY));
    fflush(link->out);
    return NULL;
}

static void *consume(void *argument)
{
    const connection *link = argument;
    size_t left = link->jobs;
    size_t deleting = 0;
    while (left > 0 || deleting > 0) {
        const size_t reserving = left < link->window ? left : link->window;
        for (size_t i = 0; i < reserving; i++)
            fputs("reserve\r\n", link->out);
        fflush(link->out);
        for (size_t i = 0; i < deleting; i++)
            expect(link, "DELETED");
        for (size_t i = 0; i < reserving; i++) {
            fprintf(link->out, "delete %lu\r\n", expect(link, "RESERVED"));
            expect(link, BODY);
        }
        deleting = reserving;
        left -= reserving;
    }
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        errx(2, "usage: bench-beanstalk PORT JOBS WINDOW (a window of 0 only puts)");
    const size_t port = bench_number(argv[1]);
    const size_t jobs = bench_number(argv[2]);
    const size_t window = bench_number(argv[3]);
    const size_t consumers = window > 0 ? CONSUMERS : 0;
    connection links[1 + CONSUMERS] = {connect_to(port, jobs, 0)};
    for (size_t i = 0; i < consumers; i++)
        links[1 + i] = connect_to(port, (jobs + i) / CONSUMERS, window);

    const double start = bench_seconds();
    for (size_t i = 0; i <= consumers; i++)
        bench_check(pthread_create(&links[i].thread, NULL, i == 0 ? produce : consume, &links[i]),
                    "pthread_create");
    for (size_t i = 0; i < jobs; i++)
        expect(&links[0], "INSERTED");
    for (size_t i = 0; i <= consumers; i++)
        pthread_join(links[i].thread, NULL);
    bench_report("seconds", bench_seconds() - start);

    for (size_t i = 0; i <= consumers; i++) {
        fclose(links[i].in);
        fclose(links[i].out);
    }
    return 0;
}
