/* The wall clock, for times that users see, and the monotonic clock, for every deadline. */
#ifndef TF_CLOCK_H
#define TF_CLOCK_H

#include <limits.h>
#include <stdint.h>
#include <time.h>

#define TF_NEVER INT64_MAX

static inline int64_t tf_clock_us(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static inline int64_t tf_wall_us(void)
{
    return tf_clock_us(CLOCK_REALTIME);
}

static inline int64_t tf_monotonic_us(void)
{
    return tf_clock_us(CLOCK_MONOTONIC);
}

static inline int64_t tf_earlier(int64_t a_us, int64_t b_us)
{
    return a_us < b_us ? a_us : b_us;
}

/* The monotonic time `ms` from now. */
static inline int64_t tf_deadline_us(uint64_t ms)
{
    return ms > (uint64_t)INT64_MAX / 2000 ? TF_NEVER : tf_monotonic_us() + (int64_t)ms * 1000;
}

/* The time left until a monotonic deadline, as poll() takes it. */
static inline int tf_poll_ms(int64_t deadline_us)
{
    if (deadline_us == TF_NEVER)
        return -1;
    const int64_t ms = (deadline_us - tf_monotonic_us() + 999) / 1000;
    return ms < 0 ? 0 : ms > INT_MAX ? INT_MAX : (int)ms;
}

static inline struct timespec tf_timespec_of(int64_t us)
{
    return (struct timespec){.tv_sec = us / 1000000, .tv_nsec = us % 1000000 * 1000};
}

#endif
