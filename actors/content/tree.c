#include "actors/content/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

struct measurement {
    struct tree_usage *usage;
    int64_t limit;
};

void tree_usage_add(struct tree_usage *usage, const struct walk_entry *entry)
{
    int64_t size = entry->stat.st_blocks * S_BLKSIZE;
    if (!S_ISDIR(entry->stat.st_mode) && entry->stat.st_nlink > 1)
        size /= (int64_t)entry->stat.st_nlink;
    usage->size += size > TREE_ENTRY_SIZE ? size : TREE_ENTRY_SIZE;
    usage->entries += entry->depth > 0;
}

static enum walk_verdict count_entry(void *context, const struct walk_entry *entry)
{
    const struct measurement *measurement = context;
    tree_usage_add(measurement->usage, entry);
    return measurement->usage->size > measurement->limit ? WALK_STOP : WALK_ON;
}

int tree_measure(int parent, const char *name, enum tree_access access, int64_t limit,
                 struct tree_usage *usage, struct berth_error *err)
{
    const struct walk_visitor counter = {.lend = access == TREE_UNLOCKED ? S_IRUSR | S_IXUSR : 0,
                                         .visit = count_entry};
    *usage = (struct tree_usage){0};
    return walk_tree(parent, name, &counter, &(struct measurement){usage, limit}, err);
}

static enum walk_verdict unlink_entry(int parent, const char *name, int flags)
{
    return unlinkat(parent, name, flags) == 0 || errno == ENOENT ? WALK_ON : WALK_FAILED;
}

static enum walk_verdict remove_file(void *context UNUSED, const struct walk_entry *entry)
{
    return S_ISDIR(entry->stat.st_mode) ? WALK_ON : unlink_entry(entry->parent, entry->name, 0);
}

static enum walk_verdict remove_directory(void *context UNUSED, int parent, const char *name)
{
    return unlink_entry(parent, name, AT_REMOVEDIR);
}

int tree_remove(int parent, const char *name, struct berth_error *err)
{
    static const struct walk_visitor remover = {S_IRWXU, remove_file, remove_directory};
    if (unlinkat(parent, name, AT_REMOVEDIR) == 0 || errno == ENOENT)
        return 0;
    return walk_tree(parent, name, &remover, NULL, err);
}
