/* Which template a job needs, and the few that are kept. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "actors/launcher/bwrap/program.h"
#include "proto/names.h"
#include "tools/spawner/bwrap/template.h"
#include "tools/spawner/confine/shown.h"
#include "tools/spawner/environment.h"

enum {
    RETRY_MISSES = 256 /* One that could not be made is tried again after so many starts. */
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

/* Reading /etc is slow, and its entries change seldom. */
static bool list_system_paths(struct templates *templates)
{
    struct stat etc;
    if (stat("/etc", &etc) < 0)
        return false;
    if (templates->system_paths.count > 0 && etc.st_ctim.tv_sec == templates->etc_changed.tv_sec &&
        etc.st_ctim.tv_nsec == templates->etc_changed.tv_nsec)
        return true;
    templates->etc_changed = etc.st_ctim;
    strlist_free(&templates->system_paths);
    if (shown_system_paths(&templates->system_paths))
        return true;
    strlist_free(&templates->system_paths);
    return false;
}

static const struct root_template *find_or_make(struct templates *templates, struct layout *layout)
{
    struct root_template *root = NULL;
    for (size_t i = 0; i < MIN(templates->made, TEMPLATES_KEPT); i++) {
        if (layout_equal(&templates->kept[i].layout, layout))
            root = &templates->kept[i];
    }
    if (root != NULL && (root->mounts >= 0 || ++root->misses < RETRY_MISSES))
        return root;

    bool is_used = root != NULL || templates->made >= TEMPLATES_KEPT;
    if (root == NULL)
        root = &templates->kept[templates->made++ % TEMPLATES_KEPT];
    if (is_used)
        template_free(root);
    *root = template_make(layout);
    return root;
}

const struct root_template *templates_choose(struct templates *templates,
                                             const struct spawn_job *job,
                                             const struct places *places)
{
    bool is_usual = job->rootfs == NULL && job->read_only_root && job->ro.count == 0;
    if (!is_usual || !list_system_paths(templates))
        return NULL;
    AUTO(strlist_free) struct strlist variables = environment_make(job, NULL);
    AUTO(layout_free) struct layout layout = {0};
    layout_add_system(&layout, &templates->system_paths, environment_home(&variables));
    add_devices(&layout);
    if (!add_programs(&layout, job, places->program_dir) || !add_mount_points(&layout, job))
        return NULL;
    const struct root_template *root = find_or_make(templates, &layout);
    return root->mounts >= 0 ? root : NULL;
}

void templates_free(struct templates *templates)
{
    for (size_t i = 0; i < MIN(templates->made, TEMPLATES_KEPT); i++)
        template_free(&templates->kept[i]);
    strlist_free(&templates->system_paths);
    *templates = (struct templates){0};
}
