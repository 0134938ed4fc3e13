/* Making a directory ready. An empty one is not flushed: if a crash loses it, it is made again. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "actors/content/copy.h"
#include "actors/content/state.h"
#include "proto/reasons.h"
#include "runtime/base/fd.h"

struct preparation {
    struct task task;
    const struct content_prepare *request;
    struct content_prepared *reply;
    struct spares *spares;
};

static int fail(struct task *task, const char *what)
{
    return berth_fail_errno(&task->err, BERTH_REASON_WORKSPACE, "%s %s/%s", what, task->layout.path,
                            task->directory);
}

static int clear_the_way(struct task *task, int parent, const char *name)
{
    if (unlinkat(parent, name, AT_REMOVEDIR) == 0 || errno == ENOENT ||
        layout_move_away(&task->layout, parent, name, LAYOUT_ASIDE) == 0)
        return 0;
    return fail(task, "set aside");
}

static int copy_in(struct preparation *preparation, int source, int parent, const char *name)
{
    struct task *task = &preparation->task;
    /* The state directory holds tokens and other people's work, and the stage would never end. */
    struct stat excluded[2];
    AUTO(stage_close) struct stage stage = {0};
    if (stage_open(&stage, &task->layout) < 0 ||
        fstatat(task->layout.root, "..", &excluded[0], 0) < 0 ||
        fstatat(stage.fd, "..", &excluded[1], 0) < 0)
        return fail(task, "make");

    const struct copy_options options = {.size_limit = preparation->request->size_limit,
                                         .excluded = excluded,
                                         .excluded_count = COUNT(excluded)};
    struct copy_report report = {0};
    int copied = copy_tree(source, ".", stage.fd, &options, &report, &task->err);
    strlist_free(&report.skipped);
    if (copied == 0 && faccessat(stage.fd, COPY_NAME, F_OK, 0) < 0)
        copied = berth_fail(&task->err, BERTH_REASON_WORKSPACE, "it is berth's own state");
    if (copied < 0)
        return berth_fail_context(&task->err, "copy %s", preparation->request->from);
    if (renameat2(stage.fd, COPY_NAME, parent, name, RENAME_NOREPLACE) < 0 || fsync(parent) < 0)
        return fail(task, "make");
    return 0;
}

static int make(struct preparation *preparation, int parent, const char *name)
{
    struct task *task = &preparation->task;
    const char *from = preparation->request->from;
    if (from == NULL && !preparation->request->mounted &&
        spare_take(preparation->spares, &task->layout, parent, name))
        return 0;
    if (from == NULL)
        return mkdirat(parent, name, 0755) < 0 ? fail(task, "make") : 0;

    AUTO(fd_close) int source = open(from, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (source < 0)
        return berth_fail_errno(&task->err, BERTH_REASON_WORKSPACE, "copy %s", from);
    if (task->lane != LANE_QUICK)
        return copy_in(preparation, source, parent, name);
    task->lane = content_lane_for(source, ".", TREE_AS_IT_IS, NULL);
    return 0;
}

static void recall_previous_work(struct preparation *preparation)
{
    if (preparation->request->lineage == NULL)
        return;
    AUTO(mem_free) char *note = layout_note_path(LAYOUT_LINEAGE, preparation->request->lineage);
    preparation->reply->previous_work = layout_read_note(&preparation->task.layout, note);
}

/* The warm sandbox's directory is missing if its pool has just given up on it. */
static int stand_in(struct preparation *preparation)
{
    struct task *task = &preparation->task;
    const struct content_prepare *request = preparation->request;
    struct stat status;
    preparation->reply->declined =
        !request->fresh &&
        (fstatat(task->layout.root, request->in_place_of, &status, AT_SYMLINK_NOFOLLOW) == 0 ||
         errno != ENOENT);
    if (preparation->reply->declined)
        return 0;
    recall_previous_work(preparation);
    preparation->reply->made = true;
    AUTO(fd_close)
    int directory = layout_open_directory(&task->layout, task->directory, LAYOUT_MAKE);
    return directory < 0 ? fail(task, "use") : 0;
}

static int run(struct task *task)
{
    struct preparation *preparation = (struct preparation *)task;
    if (preparation->request->in_place_of != NULL)
        return stand_in(preparation);
    const char *name = layout_name(task->directory);
    AUTO(mem_free) char *unused = layout_note_path(LAYOUT_UNUSED, task->directory);
    AUTO(fd_close) int parent = layout_open_parent(&task->layout, task->directory, LAYOUT_MAKE);
    if (parent < 0 || layout_remove_note(&task->layout, unused) < 0)
        return fail(task, "prepare");

    if (preparation->request->fresh) {
        if (clear_the_way(task, parent, name) < 0)
            return -1;
    } else if (layout_unlock(parent, name) == 0) {
        return 0;
    } else if (errno != ENOENT) {
        return fail(task, "use");
    }

    preparation->reply->made = true;
    if (task->lane <= LANE_QUICK)
        recall_previous_work(preparation);
    return make(preparation, parent, name);
}

static enum task_next finish(struct actor *self, struct task *task)
{
    struct preparation *preparation = (struct preparation *)task;
    const struct content_prepare *request = preparation->request;
    if (task->err.reason == NULL && request->owner.id != 0 && !preparation->reply->declined)
        guard_watch(self, &content_of(self)->guard, task->directory, request->owner,
                    request->size_limit, preparation->reply->made && request->from == NULL);
    preparation->reply->path = mem_format("%s/%s", task->layout.path, task->directory);
    content_answer(self, task, BERTH_REASON_WORKSPACE, &preparation->reply);
    return TASK_DONE;
}

static void clear(struct task *task)
{
    message_free(((struct preparation *)task)->reply);
}

void content_on_prepare(struct actor *self, void *message)
{
    static const struct task_kind kind = {sizeof(struct preparation), run, finish, clear};
    const struct content_prepare *request = message;
    if (request->mounted ? request->fresh || !layout_is_result(request->directory)
                         : !layout_is_work_directory(request->directory)) {
        actor_refuse(self, request->head.reply_to, BERTH_REASON_WORKSPACE,
                     "%s is not the directory of a claim, a session or a mount",
                     request->directory);
        return;
    }
    enum lane lane = request->from == NULL ? LANE_INSTANT : LANE_QUICK;
    struct preparation *preparation = task_new(&kind, lane, request->directory);
    preparation->request = request;
    preparation->spares = &content_of(self)->spares;
    preparation->reply = message_new(&content_prepared_type);
    content_accept(self, &preparation->task);
}
