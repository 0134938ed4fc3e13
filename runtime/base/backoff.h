/* How long to wait before trying again. */
#pragma once

#include <stdint.h>

/* `first_ms` after one failure, doubling with each further one, up to `most_ms`. */
static inline int64_t backoff_ms(unsigned failures, int64_t first_ms, int64_t most_ms)
{
    int64_t delay = first_ms;
    for (unsigned i = 1; i < failures && delay < most_ms; i++)
        delay *= 2;
    return delay < most_ms ? delay : most_ms;
}
