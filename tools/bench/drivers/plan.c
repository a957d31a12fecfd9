#include "plan.h"

#include "bench.h"

#include <err.h>
#include <getopt.h>
#include <string.h>

/* groups/graphs.py writes the same layers as a makefile. */
enum { LAYER_WIDTH = 100, LAYER_EDGES = 3 };

static const char usage[] =
    "usage: bench-tasks [OPTIONS] -- CMD ARG...\n"
    "  -n N       N tasks (1)\n"
    "  -b N       N tasks a call (1000); 0 submits each with tf_submit_async()\n"
    "  -g GOAL    stop the clock at: results (the default), stored or already-done\n"
    "  -s SHAPE   flat (the default), or in one call: layers, chain or fan-in\n"
    "  -q QUEUE   the queue\n"
    "  -Q N       take turns among the queues q0, q1, ...\n"
    "  -k PREFIX  give each task a key\n"
    "  -e         change the environment before each task; needs -b 0\n"
    "  -a ID      every task runs after this one\n"
    "  -u NAME    every task uses one of this resource\n"
    "  -d MS      every task is delayed\n"
    "  -o BYTES   every task must print this much (0)";

static int choose(const char *word, const char *const *choices)
{
    for (int i = 0; choices[i] != NULL; i++)
        if (strcmp(word, choices[i]) == 0)
            return i;
    errx(2, "%s", usage);
}

static void apply(plan *work, int option, const char *value)
{
    static const char *const goals[] = {"results", "stored", "already-done", NULL};
    static const char *const shapes[] = {"flat", "layers", "chain", "fan-in", NULL};
    if (option == 'n')
        work->count = bench_number(value);
    else if (option == 'b')
        work->per_call = bench_number(value);
    else if (option == 'g')
        work->goal = (plan_goal)choose(value, goals);
    else if (option == 's')
        work->shape = (plan_shape)choose(value, shapes);
    else if (option == 'q')
        work->spec.queue = value;
    else if (option == 'Q')
        work->queues = bench_number(value);
    else if (option == 'k')
        work->key_prefix = value;
    else if (option == 'e')
        work->vary_env = true;
    else if (option == 'a')
        work->after.ref.id = bench_number(value);
    else if (option == 'u')
        work->use = (tf_use){.resource = value, .amount = 1};
    else if (option == 'd')
        work->spec.delay_ms = bench_number(value);
    else if (option == 'o')
        work->output_bytes = bench_number(value);
    else
        errx(2, "%s", usage);
}

void plan_parse(plan *work, int argc, char **argv)
{
    *work = (plan){.count = 1, .per_call = 1000};
    for (int option; (option = getopt(argc, argv, "+n:b:g:s:q:Q:k:ea:u:d:o:")) != -1;)
        apply(work, option, optarg);
    if (work->shape != SHAPE_FLAT)
        work->per_call = work->count;
    if (optind == argc || work->count == 0 || (work->vary_env && work->per_call != 0))
        errx(2, "%s", usage);
    work->spec.argv = (const char *const *)argv + optind;
    work->spec.after = &work->after;
    work->spec.after_count = work->after.ref.id != 0;
    work->spec.use = &work->use;
    work->spec.use_count = work->use.resource != NULL;
}

size_t plan_predecessors(const plan *work, size_t index, tf_dependency *edges)
{
    size_t count = 0;
    if (work->shape == SHAPE_LAYERS && index >= LAYER_WIDTH)
        count = LAYER_EDGES;
    else if (work->shape == SHAPE_CHAIN && index > 0)
        count = 1;
    else if (work->shape == SHAPE_FAN_IN && index + 1 == work->count)
        count = index;
    for (size_t i = 0; edges != NULL && i < count; i++) {
        const size_t before =
            work->shape == SHAPE_LAYERS
                ? (index / LAYER_WIDTH - 1) * LAYER_WIDTH + (index + i) % LAYER_WIDTH
                : index - count + i;
        edges[i] = (tf_dependency){.earlier = before + 1};
    }
    return count;
}
