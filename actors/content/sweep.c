/* Sweeping. One task lists the directories that are out of use, and then takes a turn at each.
 *
 * The sweep that first finds a directory so only marks it, and a prepare removes the mark. So
 * however stale a sweep's list is, it cannot remove what was prepared since the last sweep. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "actors/content/state.h"
#include "proto/reasons.h"
#include "proto/resource/warm.h"
#include "runtime/base/fd.h"
#include "runtime/base/text.h"

enum {
    MS_PER_SECOND = 1000,
    NS_PER_MS = 1000000,
};

struct sweep {
    struct task task;
    const struct content_sweep *request;
    struct content_swept *reply;
    struct strlist unused;
    size_t next;
};

/* Appends PATH/NAME for each entry of a directory. What cannot be read holds nothing to sweep. */
static void list_paths(const struct layout *layout, const char *path, struct strlist *paths)
{
    AUTO(strlist_free) struct strlist names = {0};
    AUTO(fd_close) int dir = layout_open_directory(layout, path != NULL ? path : ".", LAYOUT_FIND);
    if (dir < 0 || walk_list(dir, &names) < 0)
        return;
    for (size_t i = 0; i < names.count; i++) {
        if (path != NULL)
            strlist_addf(paths, "%s/%s", path, names.items[i]);
        else if (!text_equal(names.items[i], LAYOUT_OWN))
            strlist_add(paths, names.items[i]);
    }
}

static void list_work_directories(const struct layout *layout, struct strlist *directories)
{
    AUTO(strlist_free) struct strlist workspaces = {0};
    AUTO(strlist_free) struct strlist namespaces = {0};
    AUTO(strlist_free) struct strlist areas = {0};
    list_paths(layout, NULL, &workspaces);
    for (size_t i = 0; i < workspaces.count; i++)
        list_paths(layout, workspaces.items[i], &namespaces);
    for (size_t i = 0; i < namespaces.count; i++)
        list_paths(layout, namespaces.items[i], &areas);
    for (size_t i = 0; i < areas.count; i++) {
        if (layout_is_work_area(layout_name(areas.items[i])))
            list_paths(layout, areas.items[i], directories);
    }
}

static void find_unused(struct sweep *sweep)
{
    AUTO(map_free) struct map in_use = {0};
    for (size_t i = 0; i < sweep->request->in_use.count; i++)
        map_put(&in_use, sweep->request->in_use.items[i], sweep);

    AUTO(strlist_free) struct strlist all = {0};
    list_work_directories(&sweep->task.layout, &all);
    list_paths(&sweep->task.layout, LAYOUT_ASIDE, &all);
    for (size_t i = 0; i < all.count; i++) {
        if (map_get(&in_use, all.items[i]) == NULL)
            strlist_add(&sweep->unused, all.items[i]);
    }
}

/* Removes the marks of directories that are gone, or in use after all. */
static void drop_stale_marks(struct sweep *sweep)
{
    AUTO(map_free) struct map wanted = {0};
    for (size_t i = 0; i < sweep->unused.count; i++) {
        AUTO(mem_free) char *mark = layout_note_path(LAYOUT_UNUSED, sweep->unused.items[i]);
        map_put(&wanted, mark, sweep);
    }
    AUTO(strlist_free) struct strlist marks = {0};
    list_paths(&sweep->task.layout, LAYOUT_UNUSED, &marks);
    for (size_t i = 0; i < marks.count; i++) {
        if (map_get(&wanted, marks.items[i]) == NULL)
            unlinkat(sweep->task.layout.root, marks.items[i], 0);
    }
}

static int64_t modified_ms(const struct stat *status)
{
    return status->st_mtim.tv_sec * MS_PER_SECOND + status->st_mtim.tv_nsec / NS_PER_MS;
}

/* Removes old notes that point to a result which its owner has since taken away. */
static void drop_stale_lineages(const struct sweep *sweep)
{
    const struct layout *layout = &sweep->task.layout;
    AUTO(strlist_free) struct strlist notes = {0};
    list_paths(layout, LAYOUT_LINEAGE, &notes);
    for (size_t i = 0; i < notes.count; i++) {
        struct stat status;
        if (fstatat(layout->root, notes.items[i], &status, 0) < 0 ||
            modified_ms(&status) + sweep->request->keep_ms > sweep->request->now_ms)
            continue;
        AUTO(mem_free) char *result = layout_read_note(layout, notes.items[i]);
        if (result != NULL && !layout_has_directory(layout, result))
            unlinkat(layout->root, notes.items[i], 0);
    }
}

static int trash(struct task *task, const char *path)
{
    AUTO(fd_close) int parent = layout_open_parent(&task->layout, path, LAYOUT_FIND);
    if ((parent < 0 ||
         layout_move_away(&task->layout, parent, layout_name(path), LAYOUT_TRASH) < 0) &&
        errno != ENOENT)
        return berth_fail_errno(&task->err, BERTH_REASON_WORKSPACE, "remove %s", path);
    return 0;
}

static int survey(struct sweep *sweep)
{
    struct layout *layout = &sweep->task.layout;
    find_unused(sweep);
    drop_stale_marks(sweep);
    drop_stale_lineages(sweep);

    AUTO(strlist_free) struct strlist stages = {0};
    list_paths(layout, LAYOUT_STAGING, &stages);
    list_paths(layout, LAYOUT_SPARE, &stages);
    for (size_t i = 0; i < stages.count; i++) {
        if (!stage_is_of_this_run(layout, layout_name(stages.items[i])))
            trash(&sweep->task, stages.items[i]);
    }
    layout->left_trash = true; /* An earlier run may have. */
    return 0;
}

/* Not flushed: the loss of a mark only keeps the directory longer. */
static int set_mark(const struct layout *layout, const char *path, int64_t now_ms)
{
    const struct timespec now = {now_ms / MS_PER_SECOND, now_ms % MS_PER_SECOND * NS_PER_MS};
    AUTO(fd_close) int marks = layout_open_parent(layout, path, LAYOUT_MAKE);
    AUTO(fd_close)
    int mark =
        marks < 0 ? -1 : openat(marks, layout_name(path), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    return mark < 0 ? -1 : futimens(mark, (struct timespec[]){now, now});
}

/* Each service leaves those of its pools behind, and nothing is lost with an empty one. */
static bool remove_if_warm_and_empty(const struct task *task)
{
    const char *name = layout_name(task->directory);
    AUTO(fd_close)
    int parent =
        warm_is_name(name) ? layout_open_parent(&task->layout, task->directory, LAYOUT_FIND) : -1;
    return parent >= 0 && unlinkat(parent, name, AT_REMOVEDIR) == 0;
}

static int expire(struct sweep *sweep)
{
    struct task *task = &sweep->task;
    if (remove_if_warm_and_empty(task))
        return 0;
    const struct content_sweep *request = sweep->request;
    AUTO(mem_free) char *mark = layout_note_path(LAYOUT_UNUSED, task->directory);
    int64_t expiry_ms = request->now_ms + request->keep_ms;
    struct stat status;
    if (fstatat(task->layout.root, mark, &status, 0) == 0) {
        expiry_ms = modified_ms(&status) + request->keep_ms;
        if (expiry_ms <= request->now_ms)
            return trash(task, task->directory) < 0 ? -1 : layout_remove_note(&task->layout, mark);
    } else if (set_mark(&task->layout, mark, request->now_ms) < 0) {
        return berth_fail_errno(&task->err, BERTH_REASON_WORKSPACE, "mark %s", task->directory);
    }
    if (sweep->reply->next_ms == 0 || expiry_ms < sweep->reply->next_ms)
        sweep->reply->next_ms = expiry_ms;
    return 0;
}

static int run(struct task *task)
{
    return (task->directory == NULL ? survey : expire)((struct sweep *)task);
}

static enum task_next finish(struct actor *self, struct task *task)
{
    struct sweep *sweep = (struct sweep *)task;
    const struct content *content = content_of(self);
    if (task->err.reason != NULL && content->queue.verified) {
        actor_log(self, "sweep: %s", task->err.message); /* One fault does not stop the rest. */
        berth_error_clear(&task->err);
    }
    while (sweep->next < sweep->unused.count) {
        task->directory = sweep->unused.items[sweep->next++];
        task->lane = LANE_QUICK;
        if (!guard_has(&content->guard, task->directory) &&
            !task_queue_is_busy(&content->queue, task->directory))
            return TASK_AGAIN;
    }
    content_answer(self, task, BERTH_REASON_WORKSPACE, &sweep->reply);
    return TASK_DONE;
}

static void clear(struct task *task)
{
    struct sweep *sweep = (struct sweep *)task;
    message_free(sweep->reply);
    strlist_free(&sweep->unused);
}

void content_on_sweep(struct actor *self, void *message)
{
    static const struct task_kind kind = {sizeof(struct sweep), run, finish, clear};
    struct sweep *sweep = task_new(&kind, LANE_SMALL, NULL);
    sweep->request = message;
    sweep->reply = message_new(&content_swept_type);
    content_accept(self, &sweep->task);
}
