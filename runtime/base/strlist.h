/* A list of owned strings. The zero value is empty. */
#pragma once

#include "runtime/base/mem.h"

struct strlist {
    char **items; /* NULL while empty; otherwise ends in NULL, so it serves as an argv. */
    size_t count;
};

void strlist_add(struct strlist *list, const char *text);
void strlist_addf(struct strlist *list, const char *format, ...) PRINTF(2, 3);
void strlist_add_all(struct strlist *list, const struct strlist *more);
bool strlist_has(const struct strlist *list, const char *text);
bool strlist_equal(const struct strlist *a, const struct strlist *b);
char *strlist_join(const struct strlist *list, const char *separator); /* The caller frees it. */
void strlist_free(struct strlist *list);
