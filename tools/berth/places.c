#include "tools/berth/places.h"

#include <limits.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "actors/service/state_dir.h"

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

char *places_state_dir(struct berth_error *err)
{
    AUTO(mem_free) char *name = state_name(err);
    return name != NULL ? state_dir_prepare(name, "BERTH_STATE", err) : NULL;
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

char *places_absolute(const char *path)
{
    AUTO(mem_free) char *here = path != NULL && path[0] != '/' ? getcwd(NULL, 0) : NULL;
    return here != NULL ? mem_format("%s/%s", here, path) : mem_strdup(path);
}
