#include "actors/content/skeleton.h"

#include <stdlib.h>
#include <string.h>

enum {
    CHAIN_LIMIT = 256 /* Bounds the recursion. The kernel itself gives up after 40 links. */
};

static char *bone_key(const struct bone *parent, const char *name)
{
    return mem_format("%p/%s", (const void *)parent, name);
}

struct bone *skeleton_add(struct skeleton *skeleton, struct bone *parent, const char *name,
                          const struct stat *status, const char *target)
{
    struct bone *bone = mem_zalloc(sizeof *bone);
    AUTO(mem_free) char *key = bone_key(parent, name);
    *bone = (struct bone){.parent = parent,
                          .name = strchr(map_put(&skeleton->bones, key, bone), '/') + 1,
                          .target = mem_strdup(target),
                          .mode = status->st_mode,
                          .times = {status->st_atim, status->st_mtim}};
    return bone;
}

static bool stays_inside(const struct skeleton *skeleton, struct bone *link, unsigned chain);

/* Moves *at by one name. NULL stands for a place inside that is no directory. */
static bool step_stays_inside(const struct skeleton *skeleton, struct bone **at, const char *name,
                              unsigned chain)
{
    if (strcmp(name, "..") == 0) {
        *at = *at != NULL ? (*at)->parent : NULL;
        return *at != NULL;
    }
    if (*at == NULL || strcmp(name, ".") == 0)
        return true;

    AUTO(mem_free) char *key = bone_key(*at, name);
    struct bone *next = map_get(&skeleton->bones, key);
    bool is_link = next != NULL && next->target != NULL;
    if (is_link && !stays_inside(skeleton, next, chain + 1))
        return false;
    *at = is_link ? next->directory : next;
    return true;
}

static bool stays_inside(const struct skeleton *skeleton, struct bone *link, unsigned chain)
{
    if (link->end != BONE_UNRESOLVED)
        return link->end == BONE_INSIDE;
    if (chain > CHAIN_LIMIT)
        return false;

    link->end = BONE_INSIDE; /* A loop that comes back to it finds a dead end. */
    AUTO(mem_free) char *names = mem_strdup(link->target);
    struct bone *at = link->parent;
    bool inside = names[0] != '/';
    for (char *rest = names; inside && rest != NULL;) {
        const char *name = strsep(&rest, "/");
        inside = name[0] == '\0' || step_stays_inside(skeleton, &at, name, chain);
    }
    link->end = inside ? BONE_INSIDE : BONE_OUTSIDE;
    link->directory = at;
    return inside;
}

bool skeleton_leads_out(const struct skeleton *skeleton, struct bone *link)
{
    return !stays_inside(skeleton, link, 0);
}

char *skeleton_path(const struct bone *bone)
{
    size_t size = 0;
    for (const struct bone *part = bone; part->parent != NULL; part = part->parent)
        size += strlen(part->name) + 1;

    char *path = mem_zalloc(size + 1);
    for (const struct bone *part = bone; part->parent != NULL; part = part->parent) {
        size_t length = strlen(part->name);
        size -= length + 1;
        memcpy(path + size, part->name, length);
        path[size + length] = part == bone ? '\0' : '/';
    }
    return path;
}

void skeleton_free(struct skeleton *skeleton)
{
    map_each(entry, &skeleton->bones) {
        struct bone *bone = entry->value;
        free(bone->target);
        free(bone);
    }
    map_free(&skeleton->bones);
}
