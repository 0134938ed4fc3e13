#include "actors/service/state_dir.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "actors/service/files.h"

enum {
    PRIVATE_MODE = 0700
};

/* As `mkdir -p`. Whatever the umask, the owner can use what this makes. */
static int make_directory(const char *path)
{
    if (mkdir(path, PRIVATE_MODE) == 0)
        return chmod(path, PRIVATE_MODE);
    const char *slash = strrchr(path, '/');
    if (errno != ENOENT || slash == NULL || slash == path)
        return errno == EEXIST ? 0 : -1;

    AUTO(mem_free) char *parent = mem_strndup(path, (size_t)(slash - path));
    if (make_directory(parent) < 0)
        return -1;
    if (mkdir(path, PRIVATE_MODE) == 0)
        return chmod(path, PRIVATE_MODE);
    return errno == EEXIST ? 0 : -1;
}

/* Whether it serves other purposes, as /tmp or a home directory does, so that closing it to other
 * users could do harm. */
static bool has_other_uses(const char *path, const struct stat *status)
{
    AUTO(mem_free) char *lock = mem_format("%s/" SERVICE_LOCK, path);
    if ((status->st_mode & S_ISVTX) != 0)
        return true;
    if (access(lock, F_OK) == 0)
        return false;

    DIR *dir = opendir(path);
    int directories = 0;
    for (const struct dirent *entry; dir != NULL && (entry = readdir(dir)) != NULL;)
        directories += entry->d_type == DT_DIR;
    if (dir != NULL)
        closedir(dir);
    return directories > 2; /* `.` and `..` */
}

static int make_private(const char *path, struct berth_error *err)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot reach it");
    if (!S_ISDIR(status.st_mode))
        return berth_fail(err, BERTH_REASON_INTERNAL, "it is not a directory");
    if (status.st_uid != geteuid())
        return berth_fail(err, BERTH_REASON_INTERNAL, "it belongs to another user (uid %u)",
                          status.st_uid);
    if ((status.st_mode & ACCESSPERMS) == PRIVATE_MODE)
        return 0;
    if (has_other_uses(path, &status))
        return berth_fail(err, BERTH_REASON_INTERNAL,
                          "it holds other things, and its mode is %o, not 700",
                          status.st_mode & ALLPERMS);
    if (chmod(path, PRIVATE_MODE) < 0)
        return berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot make it private");
    return 0;
}

char *state_dir_prepare(const char *name, const char *setting, struct berth_error *err)
{
    AUTO(berth_error_clear) struct berth_error cause = {0};
    AUTO(mem_free) char *path = make_directory(name) == 0 ? realpath(name, NULL) : NULL;
    if (path == NULL)
        berth_fail_errno(&cause, BERTH_REASON_INTERNAL, "cannot make it");
    else if (make_private(path, &cause) == 0)
        return mem_take(&path);

    berth_fail(err, BERTH_REASON_INTERNAL,
               "cannot keep state in %s: %s; set %s to a directory for berth alone", name,
               cause.message, setting);
    return NULL;
}
