#include "random.h"

#include <stdlib.h>

rng rng_seeded(uint64_t seed)
{
    const char *offset = getenv("TF_TEST_SEED");
    if (offset)
        seed += strtoull(offset, NULL, 10);
    /* Spreads neighbouring seeds over the whole state. */
    seed = (seed + 1) * UINT64_C(0x9e3779b97f4a7c15);
    return (rng){{(uint16_t)(seed >> 16), (uint16_t)(seed >> 32), (uint16_t)(seed >> 48)}};
}

static uint64_t next_32_bits(rng *generator)
{
    return (uint32_t)jrand48(generator->state);
}

uint64_t rng_next(rng *generator)
{
    const uint64_t high = next_32_bits(generator);
    return high << 32 | next_32_bits(generator);
}

uint32_t rng_below(rng *generator, uint32_t bound)
{
    return (uint32_t)(next_32_bits(generator) * bound >> 32);
}

bool rng_one_in(rng *generator, uint32_t odds)
{
    return rng_below(generator, odds) == 0;
}
