#include "runtime/base/random.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#include "runtime/base/text.h"

uint64_t rng_next(struct rng *rng)
{
    uint64_t mixed = rng->state += 0x9e3779b97f4a7c15U;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9U;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111ebU;
    return mixed ^ mixed >> 31;
}

uint32_t rng_below(struct rng *rng, uint32_t bound)
{
    return (uint32_t)((rng_next(rng) >> 32) * bound >> 32);
}

void random_bytes(void *out, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t got = TEMP_FAILURE_RETRY(getrandom((char *)out + done, length - done, 0));
        if (got < 0) {
            perror("berth: getrandom");
            abort();
        }
        done += (size_t)got;
    }
}

char *random_hex(size_t length)
{
    AUTO(mem_free) void *bytes = mem_zalloc(length);
    random_bytes(bytes, length);
    struct buf hex = {0};
    text_add_hex(&hex, bytes, length);
    return buf_take(&hex);
}
