#include "proto/egress/path.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "proto/excerpt.h"
#include "runtime/base/text.h"

static bool add_segment(struct buf *out, const char *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        unsigned char c = (unsigned char)bytes[i];
        bool escaped = c == '%';
        if (escaped) {
            if (!isxdigit((unsigned char)bytes[i + 1]) || !isxdigit((unsigned char)bytes[i + 2]))
                return false;
            c = (unsigned char)strtoul((char[]){bytes[i + 1], bytes[i + 2], '\0'}, NULL, 16);
            i += 2;
        }
        if (c == '\0' || (!escaped && (c == '\\' || c == '#')))
            return false;
        bool unreserved = c < 0x80 && (isalnum(c) || strchr("-._~", c) != NULL);
        if (unreserved || (!escaped && c > ' ' && c < 0x7f))
            buf_add_char(out, (char)c);
        else
            buf_printf(out, "%%%02X", c);
    }
    return true;
}

static bool is_escaped_slash(const char *text)
{
    return text_starts_with(text, "%2F") || text_starts_with(text, "%5C");
}

static bool hides_parent(const char *path)
{
    for (const char *dots = path; (dots = strstr(dots, "..")) != NULL; dots++) {
        const char *next = dots + 2;
        bool begins = dots[-1] == '/' || (dots - path >= 3 && is_escaped_slash(dots - 3));
        bool ends = *next == '\0' || *next == '/' || *next == ';' || is_escaped_slash(next) ||
                    text_starts_with(next, "%3B");
        if (begins && ends)
            return true;
    }
    return false;
}

/* Between segments, `out` ends in a slash. */
static bool normalise(const char *path, struct buf *out)
{
    if (*path != '/')
        return false;
    buf_add_char(out, '/');
    while (*path++ == '/') {
        size_t length = strcspn(path, "/?");
        size_t start = out->length;
        if (!add_segment(out, path, length))
            return false;
        path += length;

        if (text_equal(out->data + start, "..")) {
            const char *parent = memrchr(out->data, '/', start - 1);
            buf_truncate(out, parent != NULL ? (size_t)(parent - out->data) + 1 : 1);
        } else if (text_equal(out->data + start, ".")) {
            buf_truncate(out, start);
        } else if (length > 0 && *path == '/') {
            buf_add_char(out, '/');
        }
    }
    return !hides_parent(out->data);
}

char *egress_path_normalise(const char *target, struct berth_error *err)
{
    AUTO(buf_free) struct buf out = {0};
    if (normalise(target, &out))
        return buf_take(&out);
    AUTO(mem_free) char *path = mem_strndup(target, strcspn(target, "?"));
    berth_fail(err, BERTH_REASON_BAD_REQUEST, "%s is not a path that all servers read alike",
               excerpt(path).text);
    return NULL;
}

/* reached[i] says whether the pattern so far matches the first i bytes, so no path is slow. */
bool egress_path_matches(const char *pattern, const char *path)
{
    size_t length = strlen(path);
    AUTO(mem_free) bool *reached = mem_array(length + 1, sizeof *reached);
    reached[0] = true;
    while (*pattern != '\0') {
        if (reached[length] && text_equal(pattern, "/**"))
            return true;
        size_t stars = strspn(pattern, "*");
        if (stars > 0) {
            for (size_t i = 0; i < length; i++)
                if (reached[i] && (stars > 1 || (path[i] != '/' && !is_escaped_slash(path + i))))
                    reached[i + 1] = true;
            pattern += stars;
            continue;
        }
        size_t literal = 1 + strcspn(pattern + 1, "*/");
        for (size_t i = length + 1; i-- > 0;)
            reached[i] = i >= literal && reached[i - literal] &&
                         memcmp(path + i - literal, pattern, literal) == 0;
        pattern += literal;
    }
    return reached[length];
}
