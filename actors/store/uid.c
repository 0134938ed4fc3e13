#include "actors/store/uid.h"

#include <inttypes.h>

char *store_uid_new(struct actor *self)
{
    uint64_t high = actor_random(self);
    uint64_t low = actor_random(self);
    return mem_format("%08" PRIx64 "-%04" PRIx64 "-4%03" PRIx64 "-%04" PRIx64 "-%012" PRIx64,
                      high >> 32, high >> 16 & 0xffff, high & 0xfff, (low >> 48 & 0x3fff) | 0x8000,
                      low & 0xffffffffffff);
}
