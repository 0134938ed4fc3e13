/* Which template a job needs, and the few that are kept. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#include "actors/launcher/bwrap/program.h"
#include "proto/names.h"
#include "tools/spawner/bwrap/template.h"
#include "tools/spawner/confine/shown.h"
#include "tools/spawner/environment.h"

enum {
    RETRY_MISSES = 256 /* One that could not be made is tried again after so many starts. */
};

/* What a template is wanted for. */
struct order {
    const struct spawn_job *job;
    const struct strlist *system_paths;
    const char *program_dir, *home;
};

/* As bwrap's --dev has it. */
static void add_devices(struct layout *layout)
{
    static const struct {
        const char *path, *target;
    } links[] = {
        {"/dev/stdin", "/proc/self/fd/0"},  {"/dev/stdout", "/proc/self/fd/1"},
        {"/dev/stderr", "/proc/self/fd/2"}, {"/dev/fd", "/proc/self/fd"},
        {"/dev/core", "/proc/kcore"},       {"/dev/ptmx", "pts/ptmx"},
    };
    for (const char *const *device = shown_devices; *device != NULL; device++)
        layout_add(layout, ENTRY_DEVICE, *device, *device);
    for (size_t i = 0; i < COUNT(links); i++)
        layout_add(layout, ENTRY_LINK, links[i].path, links[i].target);
}

static bool add_programs(struct layout *layout, const struct spawn_job *job, const char *dir)
{
    for (const char *const *name = launch_programs(job); *name != NULL; name++) {
        AUTO(mem_free) char *installed = mem_format("%s/%s", dir, *name);
        AUTO(mem_free) char *real = realpath(installed, NULL);
        AUTO(mem_free) char *path = mem_format(BWRAP_PROGRAMS "/%s", *name);
        if (real == NULL || !layout_add_public(layout, path, real))
            return false;
    }
    return true;
}

/* False if a volume there would cover berth's programs, or the path could lead out of the root. */
static bool add_mount_point(struct layout *layout, const char *path)
{
    layout_add(layout, ENTRY_DIRECTORY, path, NULL);
    return !path_is_within(BWRAP_PROGRAMS, path) && !path_is_within(path, BWRAP_PROGRAMS) &&
           strstr(path, "/..") == NULL;
}

/* The root is read-only before bwrap sees it, so it must have a place for all that is to come. */
static bool add_mount_points(struct layout *layout, const struct spawn_job *job)
{
    static const char *const always[] = {"/proc", "/tmp", "/dev/pts", "/dev/shm"};
    for (size_t i = 0; i < COUNT(always); i++)
        layout_add(layout, ENTRY_DIRECTORY, always[i], NULL);
    if (job->trusted != NULL)
        layout_add(layout, ENTRY_TEXT, SPAWN_CA_BUNDLE, "");
    for (size_t i = 0; i < job->scratch_count; i++) {
        if (!add_mount_point(layout, job->scratch[i].path))
            return false;
    }
    return add_mount_point(layout, job->mount_path);
}

static bool lay_out(struct layout *layout, const struct order *order)
{
    layout_add_system(layout, order->system_paths, order->home);
    add_devices(layout);
    return add_programs(layout, order->job, order->program_dir) &&
           add_mount_points(layout, order->job);
}

/* A file's times move in ticks of this clock, so a second change within one tick leaves no trace.
 * What was read of so new a file must be read again once the tick is over. One that is dated far
 * ahead, because the clock was set back, is not new. */
static bool is_unsettled(const struct timespec *changed, const struct timespec *tick)
{
    return changed->tv_sec == tick->tv_sec ? changed->tv_nsec >= tick->tv_nsec
                                           : changed->tv_sec == tick->tv_sec + 1;
}

/* Reading /etc is slow, and its entries change seldom. */
static bool list_system_paths(struct templates *templates, const struct timespec *tick)
{
    struct stat etc;
    if (stat("/etc", &etc) < 0)
        return false;
    if (templates->system_paths.count > 0 && etc.st_ctim.tv_sec == templates->etc_changed.tv_sec &&
        etc.st_ctim.tv_nsec == templates->etc_changed.tv_nsec)
        return true;
    templates->etc_changed = is_unsettled(&etc.st_ctim, tick) ? (struct timespec){0} : etc.st_ctim;
    strlist_free(&templates->system_paths);
    if (shown_system_paths(&templates->system_paths))
        return true;
    strlist_free(&templates->system_paths);
    return false;
}

static void stamp_text(struct buf *stamp, const char *text)
{
    buf_add(stamp, text, strlen(text) + 1);
}

/* A directory is mounted, so what is in it needs no stamp. */
static void stamp_file(struct buf *stamp, const char *path, int flags, const struct timespec *tick)
{
    struct stat info;
    if (fstatat(AT_FDCWD, path, &info, flags) < 0)
        info = (struct stat){0};
    struct timespec changed = S_ISDIR(info.st_mode) ? (struct timespec){0} : info.st_ctim;
    const uint64_t marks[] = {info.st_dev,
                              info.st_ino,
                              info.st_mode,
                              (uint64_t)changed.tv_sec,
                              (uint64_t)changed.tv_nsec,
                              is_unsettled(&changed, tick)};
    buf_add(stamp, marks, sizeof marks);
}

/* All that lay_out goes by, at a fraction of its cost. */
static void make_stamp(struct buf *stamp, const struct order *order, const struct timespec *tick)
{
    const struct spawn_job *job = order->job;
    for (size_t i = 0; i < order->system_paths->count; i++) {
        stamp_text(stamp, order->system_paths->items[i]);
        stamp_file(stamp, order->system_paths->items[i], AT_SYMLINK_NOFOLLOW, tick);
    }
    for (const char *const *name = launch_programs(job); *name != NULL; name++) {
        AUTO(mem_free) char *installed = mem_format("%s/%s", order->program_dir, *name);
        stamp_file(stamp, installed, 0, tick);
    }
    stamp_text(stamp, order->home);
    stamp_text(stamp, job->trusted != NULL ? SPAWN_CA_BUNDLE : "");
    stamp_text(stamp, job->mount_path);
    for (size_t i = 0; i < job->scratch_count; i++)
        stamp_text(stamp, job->scratch[i].path);
}

static struct root_template *find(struct templates *templates, const struct buf *stamp)
{
    for (size_t i = 0; i < MIN(templates->made, TEMPLATES_KEPT); i++) {
        struct root_template *root = &templates->kept[i];
        if (root->stamp.length == stamp->length &&
            memcmp(root->stamp.data, stamp->data, stamp->length) == 0)
            return root;
    }
    return NULL;
}

/* Takes the stamp. NULL if the job's root is not one to share. */
static struct root_template *add(struct templates *templates, struct buf *stamp,
                                 const struct order *order)
{
    struct layout layout = {0};
    if (!lay_out(&layout, order)) {
        layout_free(&layout);
        return NULL;
    }
    struct root_template *root = &templates->kept[templates->made % TEMPLATES_KEPT];
    if (templates->made++ >= TEMPLATES_KEPT)
        template_free(root);
    *root = (struct root_template){.stamp = *stamp, .layout = layout, .mounts = -1, .users = -1};
    *stamp = (struct buf){0};
    return root;
}

const struct root_template *templates_choose(struct templates *templates,
                                             const struct spawn_job *job,
                                             const struct places *places)
{
    bool is_usual = job->rootfs == NULL && job->read_only_root && job->ro.count == 0;
    struct timespec tick;
    clock_gettime(CLOCK_REALTIME_COARSE, &tick);
    if (!is_usual || !list_system_paths(templates, &tick))
        return NULL;
    AUTO(strlist_free) struct strlist variables = environment_make(job, NULL);
    const struct order order = {job, &templates->system_paths, places->program_dir,
                                environment_home(&variables)};
    AUTO(buf_free) struct buf stamp = {0};
    make_stamp(&stamp, &order, &tick);

    struct root_template *root = find(templates, &stamp);
    if (root == NULL && (root = add(templates, &stamp, &order)) == NULL)
        return NULL;
    if (root->mounts < 0 && root->misses++ % RETRY_MISSES == 0)
        template_make(root);
    return root->mounts >= 0 ? root : NULL;
}

void templates_free(struct templates *templates)
{
    for (size_t i = 0; i < MIN(templates->made, TEMPLATES_KEPT); i++)
        template_free(&templates->kept[i]);
    strlist_free(&templates->system_paths);
    *templates = (struct templates){0};
}
