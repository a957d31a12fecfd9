/* On nng's ipc transport, each side sends 8 bytes of greeting, and then messages that have a byte
 * of type and 8 of length before them. */
#include "relay.h"

#include <endian.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "bounds.h"
#include "home.h"

enum { GREETING_BYTES = 8, HEADER_BYTES = 9 };

typedef enum { PASS, DROP, CUT } fate;

/* Serves one socket of the home, one connection at a time. */
typedef struct {
    relay *rules;
    bool events;
    int listener;
    struct sockaddr_un server;
    pthread_t thread;
} lane;

static bool use_up(atomic_int *left)
{
    return *left > 0 && (*left)-- > 0;
}

static fate judge_event(relay *rules, const char *topic)
{
    const bool done = strncmp(topic, TF_TOPIC_DONE, strlen(TF_TOPIC_DONE)) == 0;
    if (rules->mute_events || (done && use_up(&rules->completions_to_drop))) {
        rules->completions_dropped += done;
        return DROP;
    }
    ++*(done ? &rules->completions_passed : &rules->beats_passed);
    return PASS;
}

static fate judge(const lane *self, bool from_client, const char *body)
{
    relay *rules = self->rules;
    if (self->events)
        return judge_event(rules, body);
    if (from_client) {
        rules->requests++;
        return PASS;
    }
    /* Decided first, so that what a test sets on seeing the count holds for later replies only. */
    const bool delayed = rules->delay_replies;
    const fate verdict = rules->mute_replies ? DROP : use_up(&rules->replies_to_cut) ? CUT : PASS;
    rules->replies++;
    while (delayed && rules->delay_replies)
        usleep(1000);
    return verdict;
}

static bool receive(int fd, void *data, size_t size)
{
    return recv(fd, data, size, MSG_WAITALL) == (ssize_t)size;
}

static bool transmit(int fd, const void *data, size_t size)
{
    return send(fd, data, size, MSG_NOSIGNAL) == (ssize_t)size;
}

static bool carry_message(const lane *self, int from, int to, bool from_client)
{
    char header[HEADER_BYTES];
    uint64_t size = 0;
    if (!receive(from, header, sizeof header))
        return false;
    memcpy(&size, header + 1, sizeof size);
    size = be64toh(size);
    char *body = calloc(1, size + 1);
    const fate verdict = body && receive(from, body, size) ? judge(self, from_client, body) : CUT;
    const bool open = verdict == DROP || (verdict == PASS && transmit(to, header, sizeof header) &&
                                          transmit(to, body, size));
    free(body);
    return open;
}

static void carry(const lane *self, int near, int far)
{
    struct pollfd ends[] = {{.fd = near, .events = POLLIN}, {.fd = far, .events = POLLIN}};
    bool open = true;
    for (size_t i = 0; open && i < COUNT_OF(ends); i++) {
        char greeting[GREETING_BYTES];
        open = receive(ends[i].fd, greeting, sizeof greeting) &&
               transmit(ends[!i].fd, greeting, sizeof greeting);
    }
    while (open && poll(ends, COUNT_OF(ends), -1) > 0)
        for (size_t i = 0; open && i < COUNT_OF(ends); i++)
            open = !ends[i].revents || carry_message(self, ends[i].fd, ends[!i].fd, i == 0);
}

static void *lane_main(void *argument)
{
    lane *self = argument;
    for (int near; (near = accept4(self->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
        self->rules->event_connections += self->events;
        const int far = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
        if (connect(far, (const struct sockaddr *)&self->server, sizeof self->server) == 0)
            carry(self, near, far);
        close(far);
        close(near);
    }
    return NULL;
}

static void stop_lane(void *object)
{
    lane *self = object;
    self->rules->delay_replies = false;
    shutdown(self->listener, SHUT_RDWR);
    pthread_join(self->thread, NULL);
    close(self->listener);
}

static struct sockaddr_un address_in(const char *folder, const char *name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    assert_in_range(snprintf(address.sun_path, sizeof address.sun_path, "%s/%s", folder, name), 1,
                    sizeof address.sun_path - 1);
    return address;
}

static void start_lane(relay *rules, const char *home, const char *name)
{
    lane *self = keep(calloc(1, sizeof *self));
    *self = (lane){.rules = rules,
                   .events = strcmp(name, TF_HOME_EVENTS) == 0,
                   .listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0),
                   .server = address_in(test_home(), name)};
    const struct sockaddr_un address = address_in(home, name);
    assert_int_equal(bind(self->listener, (const struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(listen(self->listener, 8), 0);
    assert_int_equal(pthread_create(&self->thread, NULL, lane_main, self), 0);
    defer(stop_lane, self);
}

relay *relay_start(uint32_t call_timeout_ms)
{
    relay *rules = keep(calloc(1, sizeof *rules));
    const char *home = text("%s/relay", test_root());
    assert_int_equal(mkdir(home, 0700), 0);
    start_lane(rules, home, TF_HOME_CALLS);
    start_lane(rules, home, TF_HOME_EVENTS);
    rules->client = hasty_client(
        &(tf_client_options){.home = home, .no_start = true, .call_timeout_ms = call_timeout_ms});
    return rules;
}
