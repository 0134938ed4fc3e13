#include "actors/launcher/kubernetes/volume.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include <openssl/sha.h>

#include "actors/content/layout.h"
#include "actors/content/walk.h"
#include "proto/reasons.h"
#include "runtime/base/fd.h"
#include "runtime/base/random.h"
#include "runtime/base/text.h"

#define CLAIMS ".pods/claims"
#define PUBLIC_ROOTS "/etc/ssl/certs/ca-certificates.crt"

enum {
    NONROOT = 65532,
    PROGRAM_LIMIT = 256 << 20,
    ROOTS_LIMIT = 4 << 20,
    DIGEST_BYTES = 10,
    ABANDONED_SECONDS = 24 * 60 * 60,
};

struct kube_user pod_user(void)
{
    return (struct kube_user){geteuid() != 0 ? geteuid() : NONROOT,
                              getegid() != 0 ? getegid() : NONROOT};
}

void pod_files_name(struct pod_files *files, const char *namespace, const char *lineage)
{
    files->lock = mem_format(CLAIMS "/%s.%s.lock", namespace, lineage);
    files->trust = mem_format(CLAIMS "/%s.%s.pem", namespace, lineage);
}

/* Also removes the directory that a kubelet makes of a subPath which is missing. */
static int make_room(const struct layout *layout, const char *path)
{
    int parent = layout_open_parent(layout, path, LAYOUT_MAKE);
    if (parent >= 0)
        unlinkat(parent, layout_name(path), AT_REMOVEDIR);
    return parent;
}

static int put_file(const struct layout *layout, const char *path, const struct buf *bytes,
                    mode_t mode)
{
    AUTO(mem_free) char *draft = random_hex(DIGEST_BYTES);
    AUTO(fd_close) int parent = make_room(layout, path);
    if (parent < 0)
        return -1;
    AUTO(fd_close) int fd = openat(parent, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    bool whole = fd >= 0 && fd_write_all(fd, bytes->data, bytes->length) == 0 &&
                 fchmod(fd, mode) == 0 && fchmod(parent, 0755) == 0 && fsync(fd) == 0;
    fd_close(&fd); /* A program that is open for writing cannot be run. */
    if (whole && renameat(parent, draft, parent, layout_name(path)) == 0)
        return 0;
    int cause = errno;
    unlinkat(parent, draft, 0);
    errno = cause;
    return -1;
}

static bool has_program(const struct layout *layout, const char *tools)
{
    AUTO(mem_free) char *path = mem_format("%s/berth-codegen", tools);
    return faccessat(layout->root, path, F_OK, 0) == 0;
}

static int supply_program(const struct layout *layout, struct pod_files *files)
{
    if (files->tools != NULL && has_program(layout, files->tools))
        return 0;
    AUTO(mem_free) char *source = mem_format("%s/berth-codegen", files->program_dir);
    AUTO(buf_free) struct buf program = {0};
    if (fd_read_file(AT_FDCWD, source, PROGRAM_LIMIT, &program) < 0)
        return -1;

    unsigned char digest[SHA256_DIGEST_LENGTH];
    SHA256((const unsigned char *)program.data, program.length, digest);
    AUTO(buf_free) struct buf path = {0};
    buf_add_text(&path, ".pods/tools/");
    text_add_hex(&path, digest, DIGEST_BYTES);
    mem_set(&files->tools, path.data);
    buf_add_text(&path, "/berth-codegen");
    return has_program(layout, files->tools) ? 0 : put_file(layout, path.data, &program, 0555);
}

static int give_to_pods(int fd)
{
    return geteuid() == 0 ? fchown(fd, pod_user().uid, pod_user().gid) : 0;
}

/* One that exists is kept, for a pod may hold it. */
static int make_lock(const struct layout *layout, const char *path)
{
    AUTO(fd_close) int parent = make_room(layout, path);
    /* Its sandbox may have changed the mode. */
    if (parent < 0 || (fchmodat(parent, layout_name(path), 0600, 0) < 0 && errno != ENOENT))
        return -1;
    AUTO(fd_close)
    int fd = openat(parent, layout_name(path), O_RDONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    return fd < 0 || futimens(fd, NULL) < 0 ? -1 : give_to_pods(fd);
}

/* A tunnel shows the sandbox its origin's own certificate, so the public CAs come too. */
static int make_trust(const struct layout *layout, const struct pod_files *files)
{
    AUTO(buf_free) struct buf bundle = {0};
    if (fd_read_file(AT_FDCWD, PUBLIC_ROOTS, ROOTS_LIMIT, &bundle) < 0 && errno != ENOENT)
        return -1;
    buf_printf(&bundle, "\n%s", files->trusted);

    /* Over NFS, a running pod would lose a file that was replaced. */
    AUTO(buf_free) struct buf present = {0};
    if (fd_read_file(layout->root, files->trust, 2 * (size_t)ROOTS_LIMIT, &present) == 0 &&
        text_ends_with(buf_text(&present), files->trusted))
        return 0;
    return put_file(layout, files->trust, &bundle, 0444);
}

static int open_workspace(const struct layout *layout, struct pod_files *files)
{
    struct stat status;
    AUTO(fd_close) int fd = layout_open_directory(layout, files->directory, LAYOUT_FIND);
    if (fd < 0 || fstat(fd, &status) < 0)
        return -1;
    files->inode = status.st_ino;
    return status.st_uid == 0 ? give_to_pods(fd) : 0;
}

int pod_files_make(struct pod_files *files, struct berth_error *err)
{
    AUTO(fd_close) int root = open(files->root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    const struct layout layout = {files->root, .root = root};
    if (root < 0 || open_workspace(&layout, files) < 0)
        return berth_fail_errno(err, BERTH_REASON_WORKSPACE, "use %s/%s", files->root,
                                files->directory);
    if (supply_program(&layout, files) < 0)
        return berth_fail_errno(err, BERTH_REASON_WORKSPACE, "copy %s/berth-codegen into %s",
                                files->program_dir, files->root);
    if (make_lock(&layout, files->lock) < 0 ||
        (files->trusted != NULL && make_trust(&layout, files) < 0))
        return berth_fail_errno(err, BERTH_REASON_WORKSPACE, "write in %s/" CLAIMS, files->root);
    return 0;
}

void pod_files_remove(const struct pod_files *files)
{
    AUTO(fd_close) int root = open(files->root, O_PATH | O_DIRECTORY | O_CLOEXEC);
    unlinkat(root, files->trust, 0);
    unlinkat(root, files->lock, 0);
}

void pod_files_free(struct pod_files *files)
{
    char *texts[] = {files->root,  files->program_dir, files->lock,   files->trust,
                     files->tools, files->directory,   files->trusted};
    for (size_t i = 0; i < COUNT(texts); i++)
        free(texts[i]);
    *files = (struct pod_files){0};
}

static bool is_abandoned(int claims, const char *name)
{
    struct stat status;
    AUTO(fd_close) int fd = openat(claims, name, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    return fd >= 0 && fstat(fd, &status) == 0 && status.st_mtime < time(NULL) - ABANDONED_SECONDS &&
           flock(fd, LOCK_EX | LOCK_NB) == 0;
}

/* A claim that is still there has its files made again when it is adopted. */
void pod_files_sweep(const char *root)
{
    AUTO(mem_free) char *path = mem_format("%s/" CLAIMS, root);
    AUTO(fd_close) int claims = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    AUTO(strlist_free) struct strlist names = {0};
    if (claims < 0 || walk_list(claims, &names) < 0)
        return;
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        if (!text_ends_with(name, ".lock") || !is_abandoned(claims, name))
            continue;
        AUTO(mem_free)
        char *trust = mem_format("%.*s.pem", (int)(strlen(name) - strlen(".lock")), name);
        unlinkat(claims, trust, 0);
        unlinkat(claims, name, 0);
    }
}
