#include "plan.h"

#include <signal.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

plan plan_of(uint64_t task, uint32_t attempt)
{
    /* Some outlive a server, and some print more than travels in a result. */
    static const uint32_t sleeps_us[8] = {0, 0, 0, 0, 0, 500, 5000, 60000};
    static const size_t outputs[8] = {0, 0, 0, 1, 20, 300, 5000, 40000};
    const uint64_t dice = XXH64(&task, sizeof task, attempt);
    return (plan){.exit_code = dice % 3 == 0 ? (int)(1 + (dice >> 8) % 100) : 0,
                  .signal = (dice >> 16) % 16 == 0 ? SIGUSR1 : 0,
                  .sleep_us = sleeps_us[(dice >> 24) % 8],
                  .output_bytes = outputs[(dice >> 32) % 8],
                  .output_byte = (char)('a' + (dice >> 40) % 26)};
}
