/* What is under a sandbox's root before its volumes are: programs, libraries and /etc. */
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/reasons.h"
#include "runtime/base/text.h"
#include "tools/spawner/bwrap/view.h"
#include "tools/spawner/kernel.h"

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

static void add_entry(struct options *options, const struct entry *entry)
{
    static const char *const names[] = {
        [ENTRY_LINK] = "--symlink", [ENTRY_MOUNT] = "--ro-bind", [ENTRY_DEVICE] = "--dev-bind"};
    if (entry->kind == ENTRY_DIRECTORY)
        OPTIONS_ADD(options, "--dir", entry->path);
    else if (entry->kind == ENTRY_TEXT)
        options_add_data(options, "--file", entry->source, strlen(entry->source), entry->path);
    else if (entry->kind == ENTRY_COPY)
        options_add_fd(options, "--file", open(entry->source, O_RDONLY | O_CLOEXEC), entry->path);
    else
        OPTIONS_ADD(options, names[entry->kind], entry->source, entry->path);
}

static void hide_private(struct view *view, const struct layout *layout)
{
    for (size_t i = 0; i < layout->count; i++) {
        if (layout->entries[i].kind == ENTRY_MOUNT)
            view_hide_private(view, layout->entries[i].source, layout->entries[i].path);
    }
}

static int add_system(struct view *view, struct berth_error *err)
{
    AUTO(strlist_free) struct strlist paths = {0};
    if (!shown_system_paths(&paths))
        return berth_fail_errno(err, BERTH_REASON_LAUNCH_FAILED, "cannot list /etc");
    AUTO(layout_free) struct layout layout = {0};
    layout_add_system(&layout, &paths, view->home);
    for (size_t i = 0; i < layout.count; i++)
        add_entry(&view->options, &layout.entries[i]);
    hide_private(view, &layout);
    return 0;
}

/* Over a rootfs's own /etc, which is read-only, a file can only cover one that is there. */
static void add_identity(struct view *view, const char *root)
{
    AUTO(mem_free) char *etc = mem_format("%s/etc", root);
    bool has_etc = access(etc, F_OK) == 0;
    AUTO(layout_free) struct layout layout = {0};
    layout_add_identity(&layout, view->home);
    for (size_t i = 0; i < layout.count; i++) {
        const struct entry *file = &layout.entries[i];
        AUTO(mem_free) char *theirs = mem_format("%s%s", root, file->path);
        struct stat info;
        if (!has_etc)
            add_entry(&view->options, file);
        else if (lstat(theirs, &info) == 0 && S_ISREG(info.st_mode))
            options_add_data(&view->options, "--ro-bind-data", file->source, strlen(file->source),
                             file->path);
    }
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
    add_identity(view, root);
    return 0;
}

int rootfs_add(struct view *view, struct berth_error *err)
{
    return view->job->rootfs != NULL ? add_directory(view, err) : add_system(view, err);
}

void rootfs_add_template(struct view *view)
{
    /* This keeps the flags of each mount in it. --ro-bind would disable its devices. */
    OPTIONS_ADD(&view->options, "--dev-bind", (TEMPLATE_DIR), "/");
    hide_private(view, &view->root->layout);
}
