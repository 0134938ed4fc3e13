#include "proto/codegen/glob.h"

#include <stdint.h>
#include <string.h>

#include "runtime/base/text.h"

static bool ends_name(const char *text)
{
    return *text == '\0' || *text == '/';
}

/* Moves past one character. Its UTF-8 bytes, as a number, sort as its code point does. */
static uint32_t take_char(const char **text)
{
    size_t length = text_char_length(*text, strnlen(*text, 4));
    uint32_t value = (unsigned char)*(*text)++;
    for (size_t i = 1; i < length; i++)
        value = value << 8 | (unsigned char)*(*text)++;
    return value;
}

static uint32_t take_literal(const char **pattern)
{
    if (**pattern == '\\' && !ends_name(*pattern + 1))
        (*pattern)++;
    return take_char(pattern);
}

/* Moves past one element of the pattern, and says whether it accepts `c`. */
static bool take_element(const char **pattern, uint32_t c)
{
    if (**pattern == '?') {
        (*pattern)++;
        return true;
    }
    if (**pattern != '[')
        return take_literal(pattern) == c;

    const char *at = *pattern + 1;
    bool negated = *at == '!' || *at == '^';
    at += negated;
    bool found = false;
    for (const char *first = at; !ends_name(at) && (*at != ']' || at == first);) {
        uint32_t low = take_literal(&at), high = low;
        if (at[0] == '-' && at[1] != ']' && !ends_name(at + 1)) {
            at++;
            high = take_literal(&at);
        }
        found |= low <= c && c <= high;
    }
    if (*at != ']') /* With no end, the bracket stands for itself. */
        return take_literal(pattern) == c;
    *pattern = at + 1;
    return found != negated;
}

/* On a mismatch only the last star needs to take more, here and in glob_matches. */
static bool name_matches(const char *pattern, const char *name)
{
    const char *after_star = NULL, *retry = NULL;
    while (!ends_name(name)) {
        if (*pattern == '*') {
            after_star = ++pattern;
            retry = name;
        } else if (ends_name(pattern) || !take_element(&pattern, take_char(&name))) {
            if (after_star == NULL)
                return false;
            take_char(&retry);
            pattern = after_star;
            name = retry;
        }
    }
    return ends_name(pattern + strspn(pattern, "*"));
}

static const char *next_name(const char *path)
{
    path += strcspn(path, "/");
    return path + strspn(path, "/");
}

bool glob_matches(const char *pattern, const char *path)
{
    if (strchr(pattern, '/') == NULL) {
        const char *slash = strrchr(path, '/');
        return name_matches(pattern, slash != NULL ? slash + 1 : path);
    }
    const char *after_stars = NULL, *retry = NULL;
    while (*path != '\0') {
        if (text_starts_with(pattern, "**") && ends_name(pattern + 2)) {
            pattern = after_stars = next_name(pattern);
            retry = path;
        } else if (*pattern != '\0' && name_matches(pattern, path)) {
            pattern = next_name(pattern);
            path = next_name(path);
        } else if (after_stars != NULL) {
            pattern = after_stars;
            path = retry = next_name(retry);
        } else {
            return false;
        }
    }
    return *pattern == '\0';
}
