#include "proto/egress/range.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "proto/egress/reasons.h"

#define ENDLESS (INT64_MAX / 2) /* Past any number that is read, with room to add a margin. */

enum {
    MOST_DIGITS = 18
};

static bool read_word(const char **text, const char *word)
{
    bool found = strncasecmp(*text, word, strlen(word)) == 0;
    *text += found ? strlen(word) : 0;
    return found;
}

static bool read_number(const char **text, int64_t *out)
{
    size_t digits = strspn(*text, "0123456789");
    if (digits == 0 || digits > MOST_DIGITS)
        return false;
    *out = strtoll(*text, NULL, 10);
    *text += digits;
    return true;
}

char *egress_range_widen(struct egress_range *range, const char *value, size_t margin)
{
    int64_t first = -1;
    int64_t last = ENDLESS;
    if (!read_word(&value, "bytes="))
        return NULL;
    bool has_first = read_number(&value, &first);
    if (!read_word(&value, "-"))
        return NULL;
    bool has_last = read_number(&value, &last);
    if (*value != '\0' || (!has_first && !has_last) || last < first)
        return NULL;

    *range = (struct egress_range){true, first, last, .margin = (int64_t)margin};
    int64_t from = MAX(first - range->margin, 0);
    if (!has_first)
        return mem_format("bytes=-%" PRId64, last + range->margin);
    if (!has_last)
        return mem_format("bytes=%" PRId64 "-", from);
    return mem_format("bytes=%" PRId64 "-%" PRId64, from, last + range->margin);
}

static char *refuse(struct berth_error *err)
{
    berth_fail(err, BERTH_REASON_BAD_RESPONSE,
               "it sent a part of its answer whose ends could cut a secret in two; ask for the "
               "whole, or for one range with Range: bytes=FIRST-LAST");
    return NULL;
}

char *egress_range_narrow(struct egress_range *range, const char *value, struct berth_error *err)
{
    int64_t start, end;
    int64_t total = ENDLESS;
    if (!range->asked || value == NULL || !read_word(&value, "bytes ") ||
        !read_number(&value, &start) || !read_word(&value, "-") || !read_number(&value, &end) ||
        !read_word(&value, "/") || (!read_word(&value, "*") && !read_number(&value, &total)) ||
        *value != '\0' || end >= total)
        return refuse(err);

    int64_t first = range->first >= 0 ? range->first : MAX(total - range->last, 0);
    int64_t last = end + 1 == total ? end : end - range->margin; /* It may send less than asked. */
    if (range->first >= 0)
        last = MIN(last, range->last);
    if (start > MAX(first - range->margin, 0) ||
        (last < first && (first < total || total == ENDLESS)))
        return refuse(err);

    range->trims = true;
    range->skip = first - start;
    range->left = MAX(last - first + 1, 0);
    if (range->left == 0)
        return mem_format("bytes */%" PRId64, total);
    if (total == ENDLESS)
        return mem_format("bytes %" PRId64 "-%" PRId64 "/*", first, last);
    return mem_format("bytes %" PRId64 "-%" PRId64 "/%" PRId64, first, last, total);
}

void egress_range_trim(struct egress_range *range, const char **bytes, size_t *length)
{
    if (!range->trims)
        return;
    int64_t skipped = MIN(range->skip, (int64_t)*length);
    int64_t passed = MIN(range->left, (int64_t)*length - skipped);
    range->skip -= skipped;
    range->left -= passed;
    *bytes += skipped;
    *length = (size_t)passed;
}
