#include "tools/spawner/bwrap/view.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "actors/launcher/bwrap/program.h"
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

int view_show(struct view *view, const char *source, const char *dest, struct berth_error *err)
{
    int fd = shown_check(view->places, source, err) < 0
                 ? -1
                 : stage_open(&view->stage, source, STAGE_READ, err);
    if (fd < 0)
        return -1;
    options_add_fd(&view->options, "--ro-bind-fd", fd, dest);
    view_hide_private(view, source, dest);
    return 0;
}

static int add_workspace(struct view *view, struct berth_error *err)
{
    const struct spawn_job *job = view->job;
    int fd = shown_open_workspace(&view->stage, job, view->places, err);
    if (fd < 0)
        return -1;
    if (view->root == NULL || !text_equal(job->mount_path, TEMPLATE_WORKSPACE))
        options_add_fd(&view->options, "--bind-fd", fd, job->mount_path);
    else if (template_mount_workspace(fd, err) < 0)
        return -1;
    OPTIONS_ADD(&view->options, "--chdir", job->mount_path);
    return job->borrowed && !job->writable_git ? git_guard(view, fd, err) : 0;
}

static int add_shown_paths(struct view *view, struct berth_error *err)
{
    const struct spawn_job *job = view->job;
    for (size_t i = 0; i < job->ro.count; i++) {
        const char *path = job->ro.items[i];
        if (path_is_within(path, job->mount_path))
            return shown_refuse(path, "the workspace is mounted there; change workspace.mountPath",
                                err);
        if (view_show(view, path, path, err) < 0 ||
            shown_check_openings(view->places, path, err) < 0)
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
    for (const char *const *name = launch_programs(view->job); *name != NULL; name++) {
        if (view_add_program(view, *name, err) < 0)
            return -1;
    }
    return 0;
}

static int add_root(struct view *view, struct berth_error *err)
{
    /* bwrap's own root and /dev have no bound on their size, so neither may stay writable. */
    if (view->job->read_only_root)
        strlist_add(&view->sealed, "/");
    else
        add_volume(view, "/", DEFAULT_VOLUME_BYTES);
    strlist_add(&view->sealed, "/dev");

    if (rootfs_add(view, err) < 0)
        return -1;
    OPTIONS_ADD(&view->options, "--dev", "/dev");
    return 0;
}

int view_build(struct view *view, struct berth_error *err)
{
    if (view->root != NULL)
        rootfs_add_template(view);
    else if (add_root(view, err) < 0)
        return -1;
    OPTIONS_ADD(&view->options, "--proc", "/proc");
    add_scratch(view);
    trust_add(view);
    if (add_shown_paths(view, err) < 0 || (view->root == NULL && add_programs(view, err) < 0))
        return -1;
    return add_workspace(view, err); /* Last, so that no mount point is ever made in it. */
}

void view_seal(struct view *view)
{
    for (size_t i = 0; i < view->sealed.count; i++)
        OPTIONS_ADD(&view->options, "--remount-ro", view->sealed.items[i]);
}
