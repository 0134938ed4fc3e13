/* Numbers as the keys of a `struct map`: map_get(map, key_of(number).text). */
#pragma once

#include "runtime/base/map.h"

struct number_key {
    char text[17];
};

static inline struct number_key key_of(uint64_t number)
{
    struct number_key key = {0};
    for (char *digit = key.text; number > 0; number >>= 4)
        *digit++ = (char)('a' + (number & 0xf));
    return key;
}
