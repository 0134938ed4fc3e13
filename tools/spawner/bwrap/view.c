#include "tools/spawner/bwrap/view.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "actors/launcher/bwrap/program.h"
#include "proto/browser/places.h"
#include "proto/names.h"
#include "proto/reasons.h"
#include "runtime/base/text.h"

enum {
    DEFAULT_VOLUME_BYTES = 1 << 30,
    LEAST_VOLUME_BYTES = 4096, /* To tmpfs, a size of 0 means no bound. */
};

static void add_tmpfs(struct view *view, const char *path, int64_t bytes)
{
    AUTO(mem_free) char *size = mem_format("%" PRId64, MAX(bytes, LEAST_VOLUME_BYTES));
    OPTIONS_ADD(&view->options, "--size", size, "--tmpfs", path);
}

static void add_volume(struct view *view, const char *path, int64_t size_limit)
{
    int64_t bytes = size_limit > 0 ? size_limit : DEFAULT_VOLUME_BYTES;
    add_tmpfs(view, path, spawn_scratch_bytes(bytes, view->job->memory_bytes));
}

static void hide(struct view *view, const char *private, const char *source, const char *dest)
{
    if (!path_is_within(private, source))
        return;
    AUTO(mem_free) char *path = mem_format("%s%s", dest, private + strlen(source));
    add_tmpfs(view, path, LEAST_VOLUME_BYTES);
    strlist_add(&view->sealed, path);
}

void view_hide_private(struct view *view, const char *source, const char *dest)
{
    const struct strlist *homes = &view->places->homes;
    for (size_t i = 0; i < homes->count; i++)
        hide(view, homes->items[i], source, dest);
    hide(view, view->places->state_dir, source, dest); /* Last: it is often inside those. */
}

static int refuse(const char *path, const char *why, struct berth_error *err)
{
    return berth_fail(err, BERTH_REASON_LAUNCH_FAILED, "cannot show %s to a sandbox: %s", path,
                      why);
}

static int check_source(const struct view *view, const char *path, struct berth_error *err)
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
        return refuse(path, "it holds the kernel's own files; choose another directory", err);
    if (path_is_within(path, view->places->state_dir))
        return refuse(path, "it is in berth's state directory; copy it elsewhere first", err);
    if (strlist_has(&view->places->homes, path))
        return refuse(path, "it is the home directory; choose a directory inside it", err);
    return 0;
}

int view_show(struct view *view, const char *source, const char *dest, struct berth_error *err)
{
    int fd = check_source(view, source, err) < 0
                 ? -1
                 : stage_open(&view->stage, source, STAGE_READ, err);
    if (fd < 0)
        return -1;
    options_add_fd(&view->options, "--ro-bind-fd", fd, dest);
    view_hide_private(view, source, dest);
    return 0;
}

/* Hiding is no use in a writable directory: the sandbox could rename what leads to the cover. */
int view_check_whole(const struct view *view, const char *path, struct berth_error *err)
{
    if (check_source(view, path, err) < 0)
        return -1;
    const struct strlist *homes = &view->places->homes;
    for (size_t i = 0; i < homes->count; i++) {
        if (path_is_within(homes->items[i], path))
            return refuse(path, "it holds the home directory; choose a directory inside it", err);
    }
    if (path_is_within(view->places->state_dir, path))
        return refuse(path,
                      "it holds berth's state directory; choose a directory inside it, or set "
                      "$BERTH_STATE to one outside",
                      err);
    return 0;
}

static int open_borrowed(struct view *view, const char *path, struct berth_error *err)
{
    return view_check_whole(view, path, err) < 0 ? -1
                                                 : stage_open(&view->stage, path, STAGE_WRITE, err);
}

static int open_own(struct view *view, const char *path, struct berth_error *err)
{
    AUTO(mem_free) char *real = realpath(path, NULL);
    struct stat info;
    /* An earlier start may have locked itself out. */
    if (real == NULL || stat(real, &info) < 0 ||
        ((info.st_mode & S_IXUSR) == 0 && chmod(real, info.st_mode | S_IRWXU) < 0))
        return berth_fail_errno(err, BERTH_REASON_LAUNCH_FAILED, "cannot open %s", path);
    return stage_open(&view->stage, real, STAGE_OWN, err);
}

int view_open_workspace(struct view *view, struct berth_error *err)
{
    return (view->job->borrowed ? open_borrowed : open_own)(view, view->job->workspace, err);
}

static int add_workspace(struct view *view, struct berth_error *err)
{
    const struct spawn_job *job = view->job;
    int fd = view_open_workspace(view, err);
    if (fd < 0)
        return -1;
    options_add_fd(&view->options, "--bind-fd", fd, job->mount_path);
    OPTIONS_ADD(&view->options, "--chdir", job->mount_path);
    return job->borrowed && !job->writable_git ? git_guard(view, fd, err) : 0;
}

static int add_shown_paths(struct view *view, struct berth_error *err)
{
    const struct spawn_job *job = view->job;
    for (size_t i = 0; i < job->ro.count; i++) {
        const char *path = job->ro.items[i];
        if (path_is_within(path, job->mount_path))
            return refuse(path, "the workspace is mounted there; change workspace.mountPath", err);
        if (view_show(view, path, path, err) < 0 || openings_refuse(view->places, path, err) < 0)
            return -1;
    }
    return 0;
}

static int compare_volumes(const void *a, const void *b)
{
    return strcmp(((const struct spawn_volume *)a)->path, ((const struct spawn_volume *)b)->path);
}

static void add_scratch(struct view *view)
{
    static const struct spawn_volume always[] = {{"/tmp", DEFAULT_VOLUME_BYTES},
                                                 {"/dev/shm", DEFAULT_VOLUME_BYTES}};
    const struct spawn_job *job = view->job;
    AUTO(mem_free)
    struct spawn_volume *volumes = mem_array(job->scratch_count + COUNT(always), sizeof *volumes);
    size_t count = 0;
    for (size_t i = 0; i < job->scratch_count; i++)
        volumes[count++] = job->scratch[i];
    for (size_t i = 0; i < COUNT(always); i++) {
        if (!spawn_job_has_scratch(job, always[i].path))
            volumes[count++] = always[i];
    }

    qsort(volumes, count, sizeof *volumes, compare_volumes); /* Parents first. */
    for (size_t i = 0; i < count; i++) {
        add_volume(view, volumes[i].path, volumes[i].size_limit);
        if (path_is_within(view->home, volumes[i].path))
            OPTIONS_ADD(&view->options, "--dir", view->home);
    }
}

int view_add_file(struct view *view, const char *path, const char *name, struct berth_error *err)
{
    AUTO(mem_free) char *real = realpath(path, NULL);
    int fd = stage_open(&view->stage, real != NULL ? real : path, STAGE_READ, err);
    if (fd < 0)
        return -1;
    AUTO(mem_free) char *dest = mem_format(BWRAP_PROGRAMS "/%s", name);
    options_add_fd(&view->options, "--ro-bind-fd", fd, dest);
    return 0;
}

int view_add_program(struct view *view, const char *name, struct berth_error *err)
{
    AUTO(mem_free) char *path = mem_format("%s/%s", view->places->program_dir, name);
    if (access(path, F_OK) < 0)
        return berth_fail_errno(err, BERTH_REASON_LAUNCH_FAILED,
                                "%s must be installed beside berth: %s", name, path);
    return view_add_file(view, path, name, err);
}

static int add_programs(struct view *view, struct berth_error *err)
{
    const struct strlist *command = &view->job->command;
    if (command->count > 0 && text_equal(command->items[0], BROWSER_PROGRAM) &&
        view_add_program(view, BROWSER_PROGRAM, err) < 0)
        return -1;
    return view_add_program(view, "berth-codegen", err);
}

int view_build(struct view *view, struct berth_error *err)
{
    /* bwrap's own root and /dev have no bound on their size, so neither may stay writable. */
    if (view->job->read_only_root)
        strlist_add(&view->sealed, "/");
    else
        add_volume(view, "/", DEFAULT_VOLUME_BYTES);
    strlist_add(&view->sealed, "/dev");

    if (rootfs_add(view, err) < 0)
        return -1;
    OPTIONS_ADD(&view->options, "--proc", "/proc", "--dev", "/dev");
    add_scratch(view);
    trust_add(view);
    /* The workspace is last, so that no mount point is ever made in it. */
    if (add_shown_paths(view, err) < 0 || add_programs(view, err) < 0 ||
        add_workspace(view, err) < 0)
        return -1;
    return 0;
}

void view_seal(struct view *view)
{
    for (size_t i = 0; i < view->sealed.count; i++)
        OPTIONS_ADD(&view->options, "--remount-ro", view->sealed.items[i]);
}
