/* The rules of .gitignore files, by which a search leaves files out. */
#pragma once

#include "runtime/base/mem.h"

struct ignore_rule {
    char *pattern;
    size_t base_length; /* Of the part of a path that leads to the rule's directory. */
    bool negated, anchored, directories_only;
};

/* The zero value has none. Those of an inner directory follow those of an outer one. */
struct ignore_rules {
    struct ignore_rule *items;
    size_t count;
};

enum ignore_verdict {
    IGNORE_UNMATCHED,
    IGNORE_MATCHED,
    IGNORE_NEGATED, /* The last rule that matches begins with "!". */
};

/* Adds a file's lines. They hold for the paths whose first `base_length` bytes, with a final slash,
 * name its directory. */
void ignore_add(struct ignore_rules *rules, const char *text, size_t base_length);
/* Adds one line, in which {a,b} is a choice. Returns false if it has too many. */
bool ignore_add_choices(struct ignore_rules *rules, const char *line, size_t base_length);
/* Drops all but the first `count`. */
void ignore_truncate(struct ignore_rules *rules, size_t count);
void ignore_free(struct ignore_rules *rules);

/* `path` lies below the directory of every rule. */
enum ignore_verdict ignore_judge(const struct ignore_rules *rules, const char *path,
                                 bool is_directory);
