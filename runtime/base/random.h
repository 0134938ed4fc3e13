/* Random numbers: a seeded generator for what must replay, and the kernel's for secrets. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* SplitMix64. Any state is a good seed. */
struct rng {
    uint64_t state;
};

uint64_t rng_next(struct rng *rng);
uint32_t rng_below(struct rng *rng, uint32_t bound);

void random_bytes(void *out, size_t length);
/* `length` random bytes in hexadecimal. The caller frees the result. */
char *random_hex(size_t length);
