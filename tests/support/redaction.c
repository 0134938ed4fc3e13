#include "tests/support/redaction.h"

#include <ctype.h>
#include <string.h>

struct oracle {
    const struct strlist *patterns;
    const char *text;
    bool any_case, keep_length;
};

static bool holds_at(const struct oracle *oracle, size_t at, const char *pattern, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        int a = (unsigned char)oracle->text[at + i];
        int b = (unsigned char)pattern[i];
        if (oracle->any_case ? tolower(a) != tolower(b) : a != b)
            return false;
    }
    return true;
}

static size_t longest_beginning(const struct oracle *oracle, size_t end)
{
    size_t longest = 0;
    for (size_t i = 0; i < oracle->patterns->count; i++) {
        const char *pattern = oracle->patterns->items[i];
        for (size_t length = longest + 1; length < strlen(pattern) && length <= end; length++)
            if (holds_at(oracle, end - length, pattern, length))
                longest = length;
    }
    return longest;
}

static void redact_slowly(const struct oracle *oracle, size_t length, struct buf *out)
{
    AUTO(mem_free) bool *hidden = mem_array(length + 1, sizeof *hidden);
    for (size_t i = 0; i < oracle->patterns->count; i++) {
        const char *pattern = oracle->patterns->items[i];
        size_t size = strlen(pattern);
        for (size_t at = 0; at + size <= length; at++)
            if (holds_at(oracle, at, pattern, size))
                memset(hidden + at, true, size);
    }
    for (size_t at = 0, run = 0; at < length; run = hidden[at++] ? run + 1 : 0) {
        if (!hidden[at])
            buf_add_char(out, oracle->text[at]);
        else if (oracle->keep_length)
            buf_add(out, run < strlen(REDACTOR_MARK) ? &REDACTOR_MARK[run] : "*", 1);
        else if (run == 0)
            buf_add_text(out, REDACTOR_MARK);
    }
}

bool redaction_is_right(const struct strlist *patterns, const char *text, size_t length,
                        struct rng *rng)
{
    struct oracle oracle = {.patterns = patterns, .text = text};
    oracle.any_case = rng_below(rng, 2) == 0;
    oracle.keep_length = rng_below(rng, 2) == 0;
    AUTO(redactor_free)
    struct redactor redactor = {
        .matcher = matcher_new(patterns, oracle.any_case ? MATCHER_ANY_CASE : MATCHER_EXACT),
        .keep_length = oracle.keep_length,
    };
    AUTO(buf_free) struct buf got = {0};
    uint32_t largest = 2U << rng_below(rng, 9);
    size_t at = 0;
    for (size_t size; (size = rng_below(rng, largest)) < length - at;) {
        struct redacted piece = redactor_feed(&redactor, text + at, size);
        buf_add(&got, piece.bytes, piece.length);
        at += size;
        if (redactor.held.length != longest_beginning(&oracle, at))
            return false;
    }
    struct redacted rest = redactor_finish(&redactor, text + at, length - at);
    buf_add(&got, rest.bytes, rest.length);

    AUTO(buf_free) struct buf want = {0};
    redact_slowly(&oracle, length, &want);
    return got.length == want.length && memcmp(buf_text(&got), buf_text(&want), got.length) == 0;
}
