#include "tools/spawner/confine/shown.h"

#include <glob.h>
#include <stdlib.h>

#include "proto/names.h"
#include "proto/reasons.h"
#include "runtime/base/text.h"

// clang-format off
/* /etc also holds credentials, in files of any name, so only these parts of it are shown. */
static const char *const system_paths[] = {
    "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32",
    "/etc/alternatives", "/etc/ld.so.cache", "/etc/localtime", "/etc/os-release",
    "/etc/debian_version", "/etc/protocols", "/etc/services", "/etc/inputrc",
    "/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/openssl.cnf", "/etc/crypto-policies",
    "/etc/pki/ca-trust", "/etc/pki/tls/certs", "/etc/pki/tls/cert.pem", "/etc/pki/tls/openssl.cnf",
    "/etc/ca-certificates/extracted",
    "/etc/fonts", "/etc/chromium.d", "/etc/java", "/etc/java*-openjdk", "/etc/maven/m2.conf",
    "/etc/maven/logging/simplelogger.properties",
};
// clang-format on

const char *const shown_devices[] = {"/dev/null",    "/dev/zero", "/dev/full", "/dev/random",
                                     "/dev/urandom", "/dev/tty",  NULL};

bool shown_system_paths(struct strlist *paths)
{
    bool whole = true;
    for (size_t i = 0; i < COUNT(system_paths); i++) {
        glob_t found = {0};
        whole &= glob(system_paths[i], GLOB_NOMAGIC | GLOB_ERR, NULL, &found) != GLOB_ABORTED;
        for (size_t j = 0; j < found.gl_pathc; j++)
            strlist_add(paths, found.gl_pathv[j]);
        globfree(&found);
    }
    return whole;
}

int shown_refuse(const char *path, const char *why, struct berth_error *err)
{
    return berth_fail(err, BERTH_REASON_LAUNCH_FAILED, "cannot show %s to a sandbox: %s", path,
                      why);
}

int shown_check(const struct places *places, const char *path, struct berth_error *err)
{
    /* The comparisons below are of text. */
    AUTO(mem_free) char *real = realpath(path, NULL);
    if (real != NULL && !text_equal(real, path))
        return berth_fail(err, BERTH_REASON_LAUNCH_FAILED,
                          "cannot show %s to a sandbox: it leads to %s; if that is meant, name it",
                          path, real);

    bool is_device = path_is_within(path, "/dev") && !path_is_within(path, "/dev/shm");
    if (text_equal(path, "/") || is_device || path_is_within(path, "/proc") ||
        path_is_within(path, "/sys"))
        return shown_refuse(path, "it holds the kernel's own files; choose another directory", err);
    if (path_is_within(path, places->state_dir))
        return shown_refuse(path, "it is in berth's state directory; copy it elsewhere first", err);
    if (strlist_has(&places->homes, path))
        return shown_refuse(path, "it is the home directory; choose a directory inside it", err);
    return 0;
}

/* Hiding is no use in a writable directory: the sandbox could rename what leads to the cover. */
int shown_check_whole(const struct places *places, const char *path, struct berth_error *err)
{
    if (shown_check(places, path, err) < 0)
        return -1;
    const struct strlist *homes = &places->homes;
    for (size_t i = 0; i < homes->count; i++) {
        if (path_is_within(homes->items[i], path))
            return shown_refuse(path, "it holds the home directory; choose a directory inside it",
                                err);
    }
    if (path_is_within(places->state_dir, path))
        return shown_refuse(
            path,
            "it holds berth's state directory; choose a directory inside it, or set "
            "$BERTH_STATE to one outside",
            err);
    return 0;
}

static int open_own(struct stage *stage, const char *path, struct berth_error *err)
{
    AUTO(mem_free) char *real = realpath(path, NULL);
    struct stat info;
    /* An earlier start may have locked itself out. */
    if (real == NULL || stat(real, &info) < 0 ||
        ((info.st_mode & S_IXUSR) == 0 && chmod(real, info.st_mode | S_IRWXU) < 0))
        return berth_fail_errno(err, BERTH_REASON_LAUNCH_FAILED, "cannot open %s", path);
    return stage_open(stage, real, STAGE_OWN, err);
}

int shown_open_workspace(struct stage *stage, const struct spawn_job *job,
                         const struct places *places, struct berth_error *err)
{
    if (!job->borrowed)
        return open_own(stage, job->workspace, err);
    if (shown_check_whole(places, job->workspace, err) < 0)
        return -1;
    return stage_open(stage, job->workspace, STAGE_WRITE, err);
}
