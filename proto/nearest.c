#include "proto/nearest.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

enum {
    LONGEST_NAME = 255,
    SHORTEST_BEGINNING = 3,
};

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Counts insertions, deletions, substitutions and swaps of neighbours. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t rows[3][LONGEST_NAME + 1];
    for (size_t i = 0; i <= a_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3];
        const size_t *two_above = rows[(i + 1) % 3];
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                row[j] = i + j;
                continue;
            }
            size_t substituted = above[j - 1] + !same_letter(a[i - 1], b[j - 1]);
            row[j] = MIN(substituted, MIN(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

const char *nearest_name(const char *name, const struct strlist *candidates)
{
    size_t length = strlen(name);
    const char *best = NULL;
    size_t best_distance = SIZE_MAX;
    for (size_t i = 0; i < candidates->count; i++) {
        const char *candidate = candidates->items[i];
        size_t candidate_length = strlen(candidate);
        size_t longer = MAX(length, candidate_length);
        if (longer > LONGEST_NAME)
            continue;

        size_t distance = edit_distance(name, length, candidate, candidate_length);
        size_t shorter = MIN(length, candidate_length);
        bool begins = shorter >= SHORTEST_BEGINNING && strncasecmp(name, candidate, shorter) == 0;
        if ((distance <= (longer + 1) / 3 || begins) && distance < best_distance) {
            best = candidate;
            best_distance = distance;
        }
    }
    return best;
}

char *nearest_hint(const char *name, const struct strlist *candidates)
{
    const char *nearest = nearest_name(name, candidates);
    if (nearest != NULL)
        return mem_format("did you mean \"%s\"?", nearest);
    AUTO(mem_free) char *all = strlist_join(candidates, ", ");
    return mem_format("expected one of: %s", all);
}
