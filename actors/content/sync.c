/* Sync-back. Each step is atomic and on disk before the next: the copy, its publication, the note
 * of where it went, and last the original's move to the trash. So after a crash the original is
 * either whole or safely published, and the request can be repeated. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "actors/content/copy.h"
#include "actors/content/state.h"
#include "proto/reasons.h"
#include "runtime/base/fd.h"

struct sync {
    struct task task;
    const struct content_sync *request;
    struct content_synced *reply;
    struct spares *spares;
    int64_t size_limit; /* Ends the copy of a tree that a running sandbox keeps extending. */
};

static int fail(struct task *task, const char *what, const char *path)
{
    if (errno == ENOTDIR)
        return berth_fail(&task->err, BERTH_REASON_SYNC_FAILED,
                          "%s %s/%s: a file or a symbolic link is in the way; move it", what,
                          task->layout.path, path);
    return berth_fail_errno(&task->err, BERTH_REASON_SYNC_FAILED, "%s %s/%s", what,
                            task->layout.path, path);
}

/* An earlier result takes the copy's place in the stage. */
static int publish(const struct stage *stage, int parent, const char *name)
{
    if (renameat2(stage->fd, COPY_NAME, parent, name, RENAME_NOREPLACE) < 0 &&
        (errno != EEXIST || layout_unlock(parent, name) < 0 ||
         renameat2(stage->fd, COPY_NAME, parent, name, RENAME_EXCHANGE) < 0))
        return -1;
    return fsync(parent);
}

static int copy_out(struct sync *sync, int parent, const char *name)
{
    struct task *task = &sync->task;
    const char *destination = sync->request->destination;
    AUTO(stage_close) struct stage stage = {0};
    AUTO(fd_close) int target = layout_open_parent(&task->layout, destination, LAYOUT_MAKE);
    if (target < 0 || stage_open(&stage, &task->layout) < 0)
        return fail(task, "publish", destination);

    const struct copy_options options = {
        .access = TREE_UNLOCKED, .drop_outward_links = true, .size_limit = sync->size_limit};
    struct copy_report report = {0};
    int copied = copy_tree(parent, name, stage.fd, &options, &report, &task->err);
    sync->reply->skipped = report.skipped;
    sync->reply->skipped_count = report.skipped_count;
    if (copied < 0)
        return berth_fail_context(&task->err, "copy %s/%s", task->layout.path, task->directory);

    sync->reply->published = report.usage.entries > 0;
    if (sync->reply->published && publish(&stage, target, layout_name(destination)) < 0)
        return fail(task, "publish", destination);
    return 0;
}

static int note_lineage(struct sync *sync)
{
    struct layout *layout = &sync->task.layout;
    if (sync->request->lineage == NULL)
        return 0;
    AUTO(mem_free) char *note = layout_note_path(LAYOUT_LINEAGE, sync->request->lineage);
    int noted = sync->reply->published ? layout_write_note(layout, note, sync->request->destination)
                                       : layout_remove_note(layout, note);
    return noted < 0 ? fail(&sync->task, "write", note) : 0;
}

/* Settles the cases with nothing to copy, and chooses a lane for the rest. */
static int look(struct sync *sync, int parent, const char *name)
{
    bool is_empty;
    if (sync->request->discard && unlinkat(parent, name, AT_REMOVEDIR) == 0) {
        sync->reply->found = true;
        return note_lineage(sync);
    }
    if (faccessat(parent, name, F_OK, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT ? 0 : fail(&sync->task, "read", sync->task.directory);

    sync->reply->found = true;
    sync->reply->declined = sync->request->if_empty;
    if (sync->reply->declined)
        return 0;
    enum lane lane = content_lane_for(parent, name, TREE_UNLOCKED, &is_empty);
    if (!is_empty || sync->request->discard)
        sync->task.lane = lane;
    return 0;
}

static int keep_as_spare(struct sync *sync, int parent, const char *name)
{
    sync->reply->found = parent >= 0 && spare_keep(sync->spares, &sync->task.layout, parent, name);
    if (sync->reply->found)
        return note_lineage(sync);
    sync->task.lane = LANE_QUICK;
    return 0;
}

static int sync_directory(struct task *task)
{
    struct sync *sync = (struct sync *)task;
    const char *name = layout_name(task->directory);
    AUTO(fd_close) int parent = layout_open_parent(&task->layout, task->directory, LAYOUT_FIND);
    if (parent < 0 && (errno != ENOENT || sync->reply->found))
        return fail(task, "read", task->directory);

    if (task->lane == LANE_INSTANT)
        return keep_as_spare(sync, parent, name);
    if (task->lane == LANE_QUICK) {
        if (parent >= 0 && look(sync, parent, name) < 0)
            return -1;
        if (!sync->reply->found)
            sync->reply->published =
                layout_has_directory(&task->layout, sync->request->destination);
        return 0;
    }
    if (copy_out(sync, parent, name) < 0 || (sync->request->discard && note_lineage(sync) < 0))
        return -1;
    if (sync->request->discard && layout_move_away(&task->layout, parent, name, LAYOUT_TRASH) < 0)
        return fail(task, "remove", task->directory);
    return 0;
}

/* Whatever has the session's name by now is not the session's work, and is set aside. */
static int move_home(struct task *task, const char *home)
{
    const char *name = layout_name(task->directory), *new_name = layout_name(home);
    AUTO(fd_close) int from = layout_open_parent(&task->layout, task->directory, LAYOUT_FIND);
    AUTO(fd_close) int into = layout_open_parent(&task->layout, home, LAYOUT_MAKE);
    if (from < 0 || into < 0 || layout_unlock(from, name) < 0 ||
        (layout_move_away(&task->layout, into, new_name, LAYOUT_ASIDE) < 0 && errno != ENOENT) ||
        renameat2(from, name, into, new_name, RENAME_NOREPLACE) < 0 || fsync(into) < 0 ||
        fsync(from) < 0)
        return fail(task, "keep the session's files as", home);
    return 0;
}

static int run(struct task *task)
{
    const struct sync *sync = (struct sync *)task;
    const struct content_sync *request = sync->request;
    if (sync_directory(task) < 0)
        return -1;
    bool done = task->lane == task->started_in;
    if (done && request->home != NULL && !request->discard && sync->reply->found)
        return move_home(task, request->home);
    return 0;
}

static enum task_next finish(struct actor *self, struct task *task)
{
    struct sync *sync = (struct sync *)task;
    const char *home = sync->request->home;
    if (task->err.reason == NULL && sync->request->discard && !sync->reply->found && home != NULL &&
        task->directory != home) {
        task->directory = home; /* An earlier sync may have moved it there. */
        return TASK_AGAIN;
    }
    if (task->err.reason == NULL && sync->request->discard && !sync->reply->declined)
        guard_forget(&content_of(self)->guard, task->directory);
    content_answer(self, task, BERTH_REASON_SYNC_FAILED, &sync->reply);
    return TASK_DONE;
}

static void clear(struct task *task)
{
    message_free(((struct sync *)task)->reply);
}

void content_on_sync(struct actor *self, void *message)
{
    static const struct task_kind kind = {sizeof(struct sync), run, finish, clear};
    const struct content_sync *request = message;
    if (!layout_is_work_directory(request->directory) || !layout_is_result(request->destination)) {
        actor_refuse(self, request->head.reply_to, BERTH_REASON_SYNC_FAILED,
                     "%s cannot be published as %s: work goes from the directory of a claim or a "
                     "session to a place outside all such directories",
                     request->directory, request->destination);
        return;
    }
    enum lane lane = request->discard && request->reusable ? LANE_INSTANT : LANE_QUICK;
    struct sync *sync = task_new(&kind, lane, request->directory);
    sync->request = request;
    sync->spares = &content_of(self)->spares;
    sync->reply = message_new(&content_synced_type);
    /* Twice the limit, because near the limit itself the verdict is the guard's to give. */
    int64_t limit = guard_limit(&content_of(self)->guard, request->directory);
    sync->size_limit = request->discard || limit > INT64_MAX / 2 ? 0 : 2 * limit;
    content_accept(self, &sync->task);
}
