/* Members stay alive until all have woken, so that no exit competes with a wake-up. */
#include "crowd.h"

#include "bench.h"
#include "clock.h"

#include <err.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SETTLE_MS = 200 };

typedef struct seat {
    pid_t pid;
    int64_t woke_at_us;
} seat;

struct crowd {
    size_t size;
    sem_t may_join;
    sem_t joined;
    sem_t all_awake;
    atomic_size_t awake;
    seat seats[];
};

static size_t crowd_bytes(size_t size)
{
    return sizeof(crowd) + size * sizeof(seat);
}

static _Noreturn void take_part(crowd *members, seat *own, const crowd_member *member)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sem_wait(&members->may_join);
    member->join(member->state);
    sem_post(&members->joined);
    member->wait(member->state);
    own->woke_at_us = tf_wall_us();
    if (atomic_fetch_add(&members->awake, 1) + 1 == members->size)
        sem_post(&members->all_awake);
    for (;;)
        pause();
}

/* A member exits only when it fails, and it has said why. */
static void on_member_exit(int number)
{
    (void)number;
    _exit(1);
}

crowd *crowd_fork(size_t size, const crowd_member *member)
{
    if (size == 0)
        errx(2, "a crowd needs at least one process");
    crowd *members =
        mmap(NULL, crowd_bytes(size), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (members == MAP_FAILED)
        err(1, "mmap");
    members->size = size;
    sem_init(&members->may_join, 1, 0);
    sem_init(&members->joined, 1, 0);
    sem_init(&members->all_awake, 1, 0);
    signal(SIGCHLD, on_member_exit);
    for (size_t i = 0; i < size; i++) {
        const pid_t pid = fork();
        if (pid < 0)
            err(1, "fork");
        if (pid == 0)
            take_part(members, &members->seats[i], member);
        members->seats[i].pid = pid;
    }
    return members;
}

void crowd_gather(crowd *members)
{
    for (size_t i = 0; i < members->size; i++) {
        sem_post(&members->may_join);
        sem_wait(&members->joined);
    }
    bench_sleep_ms(SETTLE_MS);
}

int64_t crowd_finish(crowd *members)
{
    sem_wait(&members->all_awake);
    signal(SIGCHLD, SIG_DFL);
    int64_t last_us = 0;
    for (size_t i = 0; i < members->size; i++) {
        const seat *member = &members->seats[i];
        if (member->woke_at_us > last_us)
            last_us = member->woke_at_us;
        kill(member->pid, SIGKILL);
        waitpid(member->pid, NULL, 0);
    }
    munmap(members, crowd_bytes(members->size));
    return last_us;
}
