/* An Aho-Corasick automaton behind a filter that lets it skip most of an ordinary text. */
#include "proto/redact/matcher.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/base/refs.h"

enum {
    GRAM = 4,
    WIDEST_WINDOW = 32,
    FILTER_BITS = 16,
};

/* A prefix of some pattern. Node 0 is the empty one, so as a child or a sibling 0 means none. */
struct node {
    uint32_t child, sibling;
    uint32_t fallback; /* The longest proper suffix that is a node too. */
    uint32_t found, pending;
    uint8_t byte;
};

struct matcher {
    struct refs refs;
    size_t window; /* No pattern is shorter. */
    size_t longest;
    /* A bit for each run of GRAM bytes within the first `window` bytes of any pattern. */
    uint8_t filter[(1 << FILTER_BITS) / 8];
    uint8_t fold[256];
    uint32_t first[256]; /* The children of node 0. */
    uint32_t count;
    struct node nodes[];
};

/* The same in either letter case. */
static uint32_t gram_hash(const char *bytes)
{
    uint32_t gram;
    memcpy(&gram, bytes, GRAM);
    return (gram | 0x20202020U) * 0x9e3779b1U >> (32 - FILTER_BITS);
}

static uint32_t child_of(const struct matcher *matcher, uint32_t parent, uint8_t byte)
{
    if (parent == 0)
        return matcher->first[byte];
    uint32_t child = matcher->nodes[parent].child;
    while (child != 0 && matcher->nodes[child].byte != byte)
        child = matcher->nodes[child].sibling;
    return child;
}

static uint32_t step(const struct matcher *matcher, uint32_t state, uint8_t byte)
{
    uint32_t next;
    while ((next = child_of(matcher, state, byte)) == 0 && state != 0)
        state = matcher->nodes[state].fallback;
    return next;
}

static void add_pattern(struct matcher *matcher, const char *pattern)
{
    struct node *nodes = matcher->nodes;
    uint32_t at = 0;
    uint32_t length = 0;
    for (; pattern[length] != '\0'; length++) {
        uint8_t byte = matcher->fold[(uint8_t)pattern[length]];
        uint32_t next = child_of(matcher, at, byte);
        if (next == 0) {
            next = matcher->count++;
            nodes[next] = (struct node){.sibling = nodes[at].child, .byte = byte};
            nodes[at].child = next;
            if (at == 0)
                matcher->first[byte] = next;
        }
        nodes[at].pending = length;
        at = next;
    }
    nodes[at].found = length;
    if (length > matcher->longest)
        matcher->longest = length;

    for (size_t i = 0; length > 0 && i + GRAM <= matcher->window; i++) {
        uint32_t hash = gram_hash(pattern + i);
        matcher->filter[hash / 8] |= (uint8_t)(1U << hash % 8);
    }
}

/* Breadth first, since a node inherits from its fallback, which is shorter. */
static void link_fallbacks(struct matcher *matcher)
{
    struct node *nodes = matcher->nodes;
    AUTO(mem_free) uint32_t *queue = mem_array(matcher->count, sizeof *queue);
    for (size_t next = 0, queued = 1; next < queued; next++) {
        uint32_t parent = queue[next];
        for (uint32_t child = nodes[parent].child; child != 0; child = nodes[child].sibling) {
            struct node *node = &nodes[child];
            node->fallback = parent == 0 ? 0 : step(matcher, nodes[parent].fallback, node->byte);
            if (node->found == 0)
                node->found = nodes[node->fallback].found;
            if (node->child == 0)
                node->pending = nodes[node->fallback].pending;
            queue[queued++] = child;
        }
    }
}

const struct matcher *matcher_new(const struct strlist *patterns, enum matcher_case letters)
{
    size_t most_nodes = 1;
    size_t window = WIDEST_WINDOW;
    for (size_t i = 0; i < patterns->count; i++) {
        size_t length = strlen(patterns->items[i]);
        most_nodes += length;
        if (length > 0 && length < window)
            window = length;
    }

    struct matcher *matcher = mem_zalloc(sizeof *matcher + most_nodes * sizeof(struct node));
    matcher->window = window;
    matcher->count = 1;
    for (unsigned byte = 0; byte < COUNT(matcher->fold); byte++) {
        bool folds = letters == MATCHER_ANY_CASE && byte >= 'A' && byte <= 'Z';
        matcher->fold[byte] = (uint8_t)(folds ? byte - 'A' + 'a' : byte);
    }
    for (size_t i = 0; i < patterns->count; i++)
        add_pattern(matcher, patterns->items[i]);
    link_fallbacks(matcher);
    return mem_resize(matcher, 1, sizeof *matcher + matcher->count * sizeof(struct node));
}

const struct matcher *matcher_hold(const struct matcher *matcher)
{
    if (matcher != NULL)
        refs_hold(&matcher->refs);
    return matcher;
}

void matcher_drop(const struct matcher **matcher)
{
    if (*matcher != NULL && refs_drop(&(*matcher)->refs))
        free((void *)*matcher);
    *matcher = NULL;
}

/* Returns the first place from `at` on where a pattern might begin. One that began in a window,
 * no later than the window's last gram, would hold that gram. */
static size_t skip(const struct matcher *matcher, const char *bytes, size_t at, size_t length)
{
    size_t window = matcher->window;
    for (; window >= GRAM && length - at >= window; at += window - GRAM + 1) {
        uint32_t hash = gram_hash(bytes + at + window - GRAM);
        if ((matcher->filter[hash / 8] >> hash % 8 & 1) != 0)
            break;
    }
    return at;
}

size_t matcher_scan(const struct matcher *matcher, uint32_t *state, const char *bytes,
                    size_t length, size_t *found)
{
    uint32_t node = *state;
    uint32_t match = 0;
    size_t at = 0;
    while (at < length && match == 0) {
        if (node == 0)
            at = skip(matcher, bytes, at, length);
        node = step(matcher, node, matcher->fold[(uint8_t)bytes[at++]]);
        match = matcher->nodes[node].found;
    }
    *state = node;
    *found = match;
    return at;
}

size_t matcher_pending(const struct matcher *matcher, uint32_t state)
{
    return matcher->nodes[state].pending;
}

size_t matcher_longest(const struct matcher *matcher)
{
    return matcher != NULL ? matcher->longest : 0;
}
