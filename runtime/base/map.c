#include "runtime/base/map.h"

#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

enum {
    FIRST_BUCKETS = 8
};

static uint64_t fold(uint64_t a, uint64_t b)
{
    __extension__ unsigned __int128 product = (unsigned __int128)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* A multiply-and-fold hash, keyed by the random bytes that the kernel gives each process. */
static uint64_t hash_key(const char *key)
{
    uint64_t secret[2];
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): getauxval returns addresses as integers. */
    memcpy(secret, (const void *)getauxval(AT_RANDOM), sizeof secret);

    size_t left = strlen(key);
    uint64_t hash = secret[0] ^ left;
    while (left > 0) {
        uint64_t words[2] = {0};
        size_t step = left < sizeof words ? left : sizeof words;
        memcpy(words, key, step);
        hash = fold(words[0] ^ secret[1], words[1] ^ hash);
        key += step;
        left -= step;
    }
    return fold(hash, 0x9e3779b97f4a7c15U);
}

/* The link that points to the key's entry, or the NULL at the end of its chain. */
static struct map_entry **find(const struct map *map, const char *key, uint64_t hash)
{
    struct map_entry **link = &map->buckets[hash & (map->bucket_count - 1)];
    while (*link != NULL && ((*link)->hash != hash || strcmp((*link)->key, key) != 0))
        link = &(*link)->chain;
    return link;
}

static void grow(struct map *map)
{
    free(map->buckets);
    map->bucket_count = map->bucket_count > 0 ? map->bucket_count * 2 : FIRST_BUCKETS;
    map->buckets = mem_array(map->bucket_count, sizeof *map->buckets);
    map_each(entry, map) {
        struct map_entry **bucket = &map->buckets[entry->hash & (map->bucket_count - 1)];
        entry->chain = *bucket;
        *bucket = entry;
    }
}

void *map_get(const struct map *map, const char *key)
{
    if (map->entries.count == 0)
        return NULL;
    const struct map_entry *entry = *find(map, key, hash_key(key));
    return entry != NULL ? entry->value : NULL;
}

const char *map_put(struct map *map, const char *key, void *value)
{
    if (map->entries.count >= map->bucket_count)
        grow(map);

    uint64_t hash = hash_key(key);
    struct map_entry **link = find(map, key, hash);
    if (*link == NULL) {
        size_t size = strlen(key) + 1;
        *link = mem_zalloc(sizeof **link + size);
        (*link)->hash = hash;
        memcpy((*link)->key, key, size);
        list_append(&map->entries, &(*link)->order);
    }
    (*link)->value = value;
    return (*link)->key;
}

void *map_remove(struct map *map, const char *key)
{
    if (map->entries.count == 0)
        return NULL;
    struct map_entry **link = find(map, key, hash_key(key));
    AUTO(mem_free) struct map_entry *entry = *link;
    if (entry == NULL)
        return NULL;

    *link = entry->chain;
    list_remove(&map->entries, &entry->order);
    return entry->value;
}

void map_free(struct map *map)
{
    map_each(entry, map)
        free(entry);
    free(map->buckets);
    *map = (struct map){0};
}
