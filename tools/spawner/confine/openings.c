/* A read-only mount does not stop a connection to a socket, nor a write to a FIFO, and either would
 * reach a program outside. This runs at each start, so it reads only directories. */
#include <errno.h>
#include <sys/stat.h>

#include "proto/reasons.h"
#include "runtime/base/text.h"
#include "tools/spawner/confine/shown.h"
#include "tools/spawner/kernel.h"

static int check_type(const char *path, mode_t mode, struct berth_error *err)
{
    if (!S_ISSOCK(mode) && !S_ISFIFO(mode))
        return 0;
    return berth_fail(err, BERTH_REASON_LAUNCH_FAILED,
                      "cannot show %s to a sandbox: it is a %s, which leads outside even when "
                      "read-only; give --ro a path that does not hold it",
                      path, S_ISSOCK(mode) ? "socket" : "FIFO");
}

static mode_t type_at(const char *path)
{
    struct stat info;
    return lstat(path, &info) == 0 ? info.st_mode : 0;
}

/* Adds the directories in `dir` to `pending`. */
static int check_directory(const char *dir, struct strlist *pending, struct berth_error *err)
{
    AUTO(kernel_close_dir) DIR *entries = opendir(dir);
    if (entries == NULL && errno != EACCES && errno != ENOENT && errno != ENOTDIR)
        return berth_fail_errno(err, BERTH_REASON_LAUNCH_FAILED, "cannot read %s", dir);
    for (const struct dirent *entry; (entry = kernel_next_entry(entries)) != NULL;) {
        if (entry->d_type == DT_REG || entry->d_type == DT_LNK)
            continue;
        AUTO(mem_free) char *path = mem_format("%s/%s", dir, entry->d_name);
        mode_t type = type_at(path);
        if (check_type(path, type, err) < 0)
            return -1;
        if (S_ISDIR(type))
            strlist_add(pending, path);
    }
    return 0;
}

int shown_check_openings(const struct places *places, const char *path, struct berth_error *err)
{
    if (check_type(path, type_at(path), err) < 0)
        return -1;
    AUTO(strlist_free) struct strlist pending = {0};
    strlist_add(&pending, path);
    for (size_t i = 0; i < pending.count; i++) {
        const char *dir = pending.items[i];
        bool hidden = strlist_has(&places->homes, dir) || text_equal(dir, places->state_dir);
        if (!hidden && check_directory(dir, &pending, err) < 0)
            return -1;
    }
    return 0;
}
