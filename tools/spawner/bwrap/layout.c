#include "tools/spawner/bwrap/layout.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/spawner/confine/stage.h"
#include "tools/spawner/environment.h"

enum {
    COPY_LIMIT = 64 << 10 /* Up to here, a copy of a file costs less than a mount. */
};

void layout_add(struct layout *layout, enum entry_kind kind, const char *path, const char *source)
{
    layout->entries = mem_resize(layout->entries, layout->count + 1, sizeof *layout->entries);
    layout->entries[layout->count++] = (struct entry){kind, mem_strdup(path), mem_strdup(source)};
}

static bool add_link(struct layout *layout, const char *path, const char *source)
{
    char target[PATH_MAX];
    ssize_t length = readlink(source, target, sizeof target - 1);
    if (length < 0)
        return false;
    target[length] = '\0';
    layout_add(layout, ENTRY_LINK, path, target);
    return true;
}

bool layout_add_public(struct layout *layout, const char *path, const char *source)
{
    struct stat info;
    if (lstat(source, &info) < 0 || !stage_is_public(&info))
        return false;
    if (S_ISLNK(info.st_mode))
        return add_link(layout, path, source);

    /* A copy could not be run. */
    bool copied =
        S_ISREG(info.st_mode) && info.st_size <= COPY_LIMIT && (info.st_mode & S_IXUSR) == 0;
    layout_add(layout, copied ? ENTRY_COPY : ENTRY_MOUNT, path, source);
    return true;
}

void layout_add_identity(struct layout *layout, const char *home)
{
    AUTO(mem_free)
    char *passwd =
        mem_format("root:x:0:0::/root:/bin/sh\n"
                   "%s:x:%s:%s::%s:/bin/sh\n"
                   "nobody:x:65534:65534::/nonexistent:/bin/false\n",
                   SANDBOX_USER, SANDBOX_ID, SANDBOX_ID, strpbrk(home, ":\n") == NULL ? home : "/");
    layout_add(layout, ENTRY_TEXT, "/etc/passwd", passwd);
    layout_add(layout, ENTRY_TEXT, "/etc/group",
               "root:x:0:\n" SANDBOX_USER ":x:" SANDBOX_ID ":\nnogroup:x:65534:\n");
    layout_add(layout, ENTRY_TEXT, "/etc/hosts",
               "127.0.0.1 localhost " SANDBOX_USER "\n::1 localhost\n");
    layout_add(layout, ENTRY_TEXT, "/etc/nsswitch.conf",
               "passwd: files\ngroup: files\nhosts: files\n");
}

void layout_add_system(struct layout *layout, const struct strlist *paths, const char *home)
{
    for (size_t i = 0; i < paths->count; i++)
        layout_add_public(layout, paths->items[i], paths->items[i]);
    layout_add_identity(layout, home);
    layout_add(layout, ENTRY_LINK, "/etc/mtab", "/proc/self/mounts");
}

void layout_free(struct layout *layout)
{
    for (size_t i = 0; i < layout->count; i++) {
        free(layout->entries[i].path);
        free(layout->entries[i].source);
    }
    free(layout->entries);
    *layout = (struct layout){0};
}
