#include "audit.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "plan.h"

typedef struct account {
    bool stored;
    tf_result result; /* without its strings */
    size_t key;       /* from 1 */
    uint32_t creators;
    uint32_t events;
    uint32_t runs;
    uint32_t last_run;
} account;

typedef struct books {
    account *accounts; /* by task id */
    size_t size;
} books;

static void require(bool holds, uint64_t task, const char *otherwise)
{
    if (!holds)
        FAIL("task %" PRIu64 " %s\n%s", task, otherwise,
             sh("tf-cli status %" PRIu64 " 2>&1", task).out);
}

static account *stored_account(const books *all, uint64_t task)
{
    require(task < all->size && all->accounts[task].stored, task, "is not in the store");
    return &all->accounts[task];
}

static bool enter_stored(const tf_task *task, void *user)
{
    books *all = user;
    if (task->id >= all->size)
        return false;
    all->accounts[task->id] =
        (account){.stored = true,
                  .result = task->result,
                  .key = task->key ? 1 + strtoul(task->key + strlen("key"), NULL, 10) : 0};
    return true;
}

static void enter_testimony(const books *all, const testimony *told)
{
    account *entry = stored_account(all, told->task);
    entry->creators += !told->joined;
    require(entry->result.state == told->state && entry->result.reason == told->reason &&
                entry->result.attempt == told->attempt,
            told->task, "has another result than a client was given");
}

static void enter_traces(const books *all)
{
    size_t size = 0;
    const trace *traces = (const trace *)(void *)file_bytes(TRACE_FILE, &size);
    bool *key_succeeded = keep(calloc(all->size + 100, sizeof(bool)));
    for (const trace *run = traces; run < traces + size / sizeof *run; run++) {
        account *entry = stored_account(all, run->task);
        require(run->attempt > entry->last_run, run->task, "ran the same attempt twice");
        require(run->attempt <= entry->result.attempt, run->task, "ran unknown to the server");
        require(!run->key_was_busy, run->task, "ran beside another run of its key");
        require(entry->key < all->size + 100 && !key_succeeded[entry->key], run->task,
                "ran after its key had succeeded");
        key_succeeded[entry->key] = entry->key && entry->result.state == TF_SUCCEEDED &&
                                    run->attempt == entry->result.attempt;
        entry->last_run = run->attempt;
        entry->runs++;
    }
}

/* Only an attempt that was lost or stopped may have ended before it left its trace. */
static void check_missing_runs(uint64_t task, const account *entry)
{
    const tf_task *stored = task_now(task);
    uint32_t cut_short = 0;
    for (size_t i = 0; i <= stored->earlier_count; i++) {
        const tf_result *attempt =
            i < stored->earlier_count ? &stored->earlier[i] : &stored->result;
        cut_short += attempt->reason == TF_REASON_LOST || attempt->reason == TF_REASON_CANCEL;
    }
    require(entry->runs + cut_short >= entry->result.attempt, task,
            "has a result for an attempt that never ran");
}

tally audit(const findings *found)
{
    books all = {.size = 1};
    for (size_t i = 0; i < found->told.count; i++)
        if (found->told.items[i].task >= all.size)
            all.size = found->told.items[i].task + 1;
    all.accounts = keep(calloc(all.size, sizeof(account)));
    require(tf_list(client(), NULL, enter_stored, &all) == TF_OK, all.size,
            "or a later one is stored, and no client knows of it");
    for (size_t i = 0; i < found->told.count; i++)
        enter_testimony(&all, &found->told.items[i]);
    for (size_t i = 0; i < found->published.count; i++)
        stored_account(&all, found->published.items[i])->events++;
    enter_traces(&all);

    tally sum = {0};
    for (uint64_t task = 1; task < all.size; task++) {
        const account *entry = &all.accounts[task];
        if (!entry->stored)
            continue;
        require(entry->creators == 1, task, "was not made by exactly one submission");
        require(entry->events == 1, task, "was not published exactly once");
        if (entry->runs != entry->result.attempt)
            check_missing_runs(task, entry);
        sum.tasks++;
        sum.attempts += entry->runs;
        sum.lost += entry->result.reason == TF_REASON_LOST;
    }
    sum.joined = found->told.count - sum.tasks;
    return sum;
}
