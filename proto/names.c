#include "proto/names.h"

#include <limits.h>
#include <string.h>
#include <strings.h>

#include "runtime/base/mem.h"
#include "runtime/base/text.h"

#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"

/* Whether `holds` is true of each piece of `text` between separators. */
static bool each_piece(const char *text, char separator, bool (*holds)(const char *, size_t))
{
    for (;;) {
        const char *end = strchrnul(text, separator);
        if (!holds(text, (size_t)(end - text)))
            return false;
        if (*end == '\0')
            return true;
        text = end + 1;
    }
}

static bool is_label(const char *text, size_t length)
{
    return length > 0 && strspn(text, LOWER DIGITS "-") == length && text[0] != '-' &&
           text[length - 1] != '-';
}

bool name_is_dns_label(const char *name)
{
    return name != NULL && strlen(name) <= 63 && is_label(name, strlen(name));
}

bool name_is_dns_subdomain(const char *name)
{
    return name != NULL && strlen(name) <= 253 && each_piece(name, '.', is_label);
}

bool name_is_qualified(const char *name)
{
    if (name == NULL)
        return false;
    const char *slash = strchr(name, '/');
    if (slash != NULL) {
        AUTO(mem_free) char *prefix = mem_format("%.*s", (int)(slash - name), name);
        if (!name_is_dns_subdomain(prefix))
            return false;
        name = slash + 1;
    }
    size_t length = strlen(name);
    return length > 0 && length <= 63 && strspn(name, LOWER UPPER DIGITS "-_.") == length &&
           strchr("-_.", name[0]) == NULL && strchr("-_.", name[length - 1]) == NULL;
}

bool name_is_env(const char *name)
{
    return name != NULL && strspn(name, LOWER UPPER "_") > 0 &&
           name[strspn(name, LOWER UPPER DIGITS "_")] == '\0';
}

static bool is_component(const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if ((unsigned char)text[i] < ' ' || text[i] == '\x7f')
            return false;
    }
    bool empty_or_dots = length <= 2 && strspn(text, ".") == length;
    return !empty_or_dots && length <= NAME_MAX && text_is_utf8(text, length);
}

bool path_is_safe_relative(const char *path)
{
    return path != NULL && strlen(path) < PATH_MAX && each_piece(path, '/', is_component);
}

bool path_is_safe_absolute(const char *path)
{
    return path != NULL && path[0] == '/' && path_is_safe_relative(path + 1);
}

bool path_is_within(const char *path, const char *directory)
{
    size_t length = strlen(directory);
    return text_starts_with(path, directory) && (path[length] == '\0' || path[length] == '/');
}

bool path_is_reserved(const char *path)
{
    static const char *const reserved[] = {PATH_SANDBOXES, PATH_SESSIONS, PATH_PRIVATE};
    size_t length = strcspn(path, "/");
    for (size_t i = 0; i < COUNT(reserved); i++) {
        if (strlen(reserved[i]) == length && strncasecmp(path, reserved[i], length) == 0)
            return true;
    }
    return false;
}
