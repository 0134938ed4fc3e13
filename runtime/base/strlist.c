#include "runtime/base/strlist.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/base/buf.h"

static void append(struct strlist *list, char *owned)
{
    list->items = mem_resize(list->items, list->count + 2, sizeof *list->items);
    list->items[list->count++] = owned;
    list->items[list->count] = NULL;
}

void strlist_add(struct strlist *list, const char *text)
{
    append(list, mem_strdup(text));
}

void strlist_addf(struct strlist *list, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    append(list, mem_vformat(format, args));
    va_end(args);
}

void strlist_add_all(struct strlist *list, const struct strlist *more)
{
    for (size_t i = 0; i < more->count; i++)
        strlist_add(list, more->items[i]);
}

bool strlist_has(const struct strlist *list, const char *text)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i], text) == 0)
            return true;
    return false;
}

bool strlist_equal(const struct strlist *a, const struct strlist *b)
{
    if (a->count != b->count)
        return false;
    for (size_t i = 0; i < a->count; i++)
        if (strcmp(a->items[i], b->items[i]) != 0)
            return false;
    return true;
}

char *strlist_join(const struct strlist *list, const char *separator)
{
    struct buf joined = {0};
    for (size_t i = 0; i < list->count; i++) {
        buf_add_text(&joined, i > 0 ? separator : "");
        buf_add_text(&joined, list->items[i]);
    }
    return buf_take(&joined);
}

void strlist_free(struct strlist *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (struct strlist){0};
}
