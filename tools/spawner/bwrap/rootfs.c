/* What is under a sandbox's root before its volumes are: programs, libraries and /etc. */
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/reasons.h"
#include "runtime/base/text.h"
#include "tools/spawner/bwrap/view.h"
#include "tools/spawner/kernel.h"

enum {
    COPY_LIMIT = 64 << 10 /* Up to here, a copy of a file costs less than a mount. */
};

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

static bool copy_link(struct view *view, const char *source, const char *dest)
{
    char target[PATH_MAX];
    ssize_t length = readlink(source, target, sizeof target - 1);
    if (length < 0)
        return false;
    target[length] = '\0';
    OPTIONS_ADD(&view->options, "--symlink", target, dest);
    return true;
}

static void add_system_path(struct view *view, const char *path)
{
    struct stat info;
    if (lstat(path, &info) < 0 || (S_ISLNK(info.st_mode) && copy_link(view, path, path)) ||
        (info.st_mode & S_IROTH) == 0)
        return;
    if (S_ISREG(info.st_mode) && info.st_size <= COPY_LIMIT) {
        options_add_fd(&view->options, "--file", open(path, O_RDONLY | O_CLOEXEC), path);
        return;
    }
    OPTIONS_ADD(&view->options, "--ro-bind", path, path);
    view_hide_private(view, path, path);
}

struct strlist rootfs_system_paths(void)
{
    struct strlist paths = {0};
    for (size_t i = 0; i < COUNT(system_paths); i++) {
        glob_t found = {0};
        glob(system_paths[i], GLOB_NOMAGIC, NULL, &found);
        for (size_t j = 0; j < found.gl_pathc; j++)
            strlist_add(&paths, found.gl_pathv[j]);
        globfree(&found);
    }
    return paths;
}

/* Over a rootfs's own /etc, which is read-only, a file can only cover one that is there. */
static void add_etc_file(struct view *view, const char *their_etc, const char *name,
                         const char *text)
{
    AUTO(mem_free) char *dest = mem_format("/etc/%s", name);
    AUTO(mem_free) char *theirs = their_etc != NULL ? mem_format("%s/%s", their_etc, name) : NULL;
    struct stat info;
    if (theirs == NULL)
        options_add_data(&view->options, "--file", text, strlen(text), dest);
    else if (lstat(theirs, &info) == 0 && S_ISREG(info.st_mode))
        options_add_data(&view->options, "--ro-bind-data", text, strlen(text), dest);
}

static void add_identity(struct view *view, const char *their_etc)
{
    const char *home = strpbrk(view->home, ":\n") == NULL ? view->home : "/";
    AUTO(mem_free)
    char *passwd = mem_format("root:x:0:0::/root:/bin/sh\n"
                              "%s:x:%s:%s::%s:/bin/sh\n"
                              "nobody:x:65534:65534::/nonexistent:/bin/false\n",
                              SANDBOX_USER, VIEW_ID, VIEW_ID, home);
    add_etc_file(view, their_etc, "passwd", passwd);
    add_etc_file(view, their_etc, "group",
                 "root:x:0:\n" SANDBOX_USER ":x:" VIEW_ID ":\nnogroup:x:65534:\n");
    add_etc_file(view, their_etc, "hosts", "127.0.0.1 localhost " SANDBOX_USER "\n::1 localhost\n");
    add_etc_file(view, their_etc, "nsswitch.conf", "passwd: files\ngroup: files\nhosts: files\n");
}

/* Whether the sandbox has something of its own at this entry of the root. */
static bool is_replaced(const struct spawn_job *job, const char *path)
{
    static const char *const own[] = {"/proc", "/sys", "/dev", "/run", "/tmp"};
    for (size_t i = 0; i < COUNT(own); i++) {
        if (text_equal(path, own[i]))
            return true;
    }
    return spawn_job_has_scratch(job, path) || text_equal(path, job->mount_path);
}

/* Entry by entry, so that mount points can be made beside them without writing to it. */
static int add_directory(struct view *view, struct berth_error *err)
{
    const char *rootfs = view->job->rootfs;
    AUTO(mem_free) char *root = realpath(rootfs, NULL);
    AUTO(kernel_close_dir) DIR *entries = root != NULL ? opendir(root) : NULL;
    if (entries == NULL)
        return berth_fail_errno(err, BERTH_REASON_LAUNCH_FAILED, "cannot open rootfs %s", rootfs);
    if (text_equal(root, "/") || strlist_has(&view->places->homes, root))
        return berth_fail(err, BERTH_REASON_LAUNCH_FAILED,
                          "rootfs %s would show the home directory; say `rootfs: host`, or name a "
                          "directory that holds an unpacked image",
                          rootfs);

    for (const struct dirent *entry; (entry = kernel_next_entry(entries)) != NULL;) {
        AUTO(mem_free) char *source = mem_format("%s/%s", root, entry->d_name);
        AUTO(mem_free) char *dest = mem_format("/%s", entry->d_name);
        if (!is_replaced(view->job, dest) && !copy_link(view, source, dest) &&
            view_show(view, source, dest, err) < 0)
            return -1;
    }
    AUTO(mem_free) char *etc = mem_format("%s/etc", root);
    add_identity(view, access(etc, F_OK) == 0 ? etc : NULL);
    return 0;
}

int rootfs_add(struct view *view, struct berth_error *err)
{
    if (view->job->rootfs != NULL)
        return add_directory(view, err);
    AUTO(strlist_free) struct strlist paths = rootfs_system_paths();
    for (size_t i = 0; i < paths.count; i++)
        add_system_path(view, paths.items[i]);
    add_identity(view, NULL);
    OPTIONS_ADD(&view->options, "--symlink", "/proc/self/mounts", "/etc/mtab");
    return 0;
}
