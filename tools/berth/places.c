#include "tools/berth/places.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "actors/service/files.h"

enum {
    PRIVATE_MODE = 0700
};

const char *places_env(const char *name)
{
    const char *value = getenv(name);
    return value != NULL && value[0] != '\0' ? value : NULL;
}

static const char *home_dir(void)
{
    const char *home = places_env("HOME");
    if (home != NULL)
        return home;
    const struct passwd *user = getpwuid(geteuid());
    return user != NULL ? user->pw_dir : NULL;
}

static char *state_name(struct berth_error *err)
{
    if (places_env("BERTH_STATE") != NULL)
        return mem_strdup(places_env("BERTH_STATE"));
    const char *base = places_env("XDG_STATE_HOME");
    if (base != NULL && base[0] == '/') /* Its specification says to ignore a relative one. */
        return mem_format("%s/berth", base);
    const char *home = home_dir();
    if (home != NULL)
        return mem_format("%s/.local/state/berth", home);
    berth_fail(err, BERTH_REASON_INTERNAL, "this user has no home directory; set BERTH_STATE");
    return NULL;
}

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

char *places_state_dir(struct berth_error *err)
{
    AUTO(mem_free) char *name = state_name(err);
    if (name == NULL)
        return NULL;
    AUTO(mem_free) char *path = make_directory(name) == 0 ? realpath(name, NULL) : NULL;
    if (path == NULL)
        berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot make it");
    else if (make_private(path, err) == 0)
        return mem_take(&path);

    berth_fail(err, BERTH_REASON_INTERNAL,
               "cannot keep state in %s: %s; set BERTH_STATE to a directory for berth alone", name,
               err != NULL ? err->message : "");
    return NULL;
}

char *places_program_dir(struct berth_error *err)
{
    char path[PATH_MAX];
    ssize_t length = readlink("/proc/self/exe", path, sizeof path);
    const char *slash = length > 0 ? memrchr(path, '/', (size_t)length) : NULL;
    if (slash == NULL) {
        berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot find this program by /proc/self/exe");
        return NULL;
    }
    return mem_strndup(path, slash > path ? (size_t)(slash - path) : 1);
}
