/* Repeatable random numbers for property tests. */
#ifndef TF_TEST_RANDOM_H
#define TF_TEST_RANDOM_H

#include <stdbool.h>
#include <stdint.h>

typedef struct rng {
    unsigned short state[3];
} rng;

/* TF_TEST_SEED, if set, is added to `seed`, to try other cases. Any thread may call these. */
rng rng_seeded(uint64_t seed);
uint64_t rng_next(rng *generator);
/* From 0 to bound - 1. */
uint32_t rng_below(rng *generator, uint32_t bound);
bool rng_one_in(rng *generator, uint32_t odds);

#endif
