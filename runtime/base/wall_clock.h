/* The machine's clock, which may jump. It is for times that others judge by theirs, such as a
 * certificate's or a record's. Deadlines go by actor_now. */
#pragma once

#include <stdint.h>
#include <time.h>

/* Milliseconds since the epoch. */
static inline int64_t wall_clock_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}
