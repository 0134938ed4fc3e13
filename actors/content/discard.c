/* Removing a warm sandbox's directory, unless a claim has prepared it since its pool did. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "actors/content/state.h"
#include "proto/reasons.h"
#include "runtime/base/fd.h"

struct discard {
    struct task task;
    bool allowed; /* Until then it only waits for the requests that came before it. */
};

static int run(struct task *task)
{
    if (!((struct discard *)task)->allowed)
        return 0;
    const char *name = layout_name(task->directory);
    AUTO(fd_close) int parent = layout_open_parent(&task->layout, task->directory, LAYOUT_FIND);
    if ((parent >= 0 && unlinkat(parent, name, AT_REMOVEDIR) == 0) || errno == ENOENT ||
        (parent >= 0 && layout_move_away(&task->layout, parent, name, LAYOUT_TRASH) == 0))
        return 0;
    return berth_fail_errno(&task->err, BERTH_REASON_WORKSPACE, "remove %s", task->directory);
}

/* Returns whether the task has anything left to do. */
static bool judge(struct content *content, struct discard *discard,
                  const struct content_discard *request)
{
    if (task_queue_is_busy(&content->queue, request->directory))
        return true;
    if (guard_owner(&content->guard, request->directory).id != request->owner.id)
        return false;
    guard_forget(&content->guard, request->directory);
    return discard->allowed = true;
}

static enum task_next finish(struct actor *self, struct task *task)
{
    struct discard *discard = (struct discard *)task;
    if (task->err.reason != NULL)
        actor_log(self, "%s; it is left to be swept", task->err.message);
    else if (!discard->allowed &&
             judge(content_of(self), discard, (struct content_discard *)task->request))
        return TASK_AGAIN;
    return TASK_DONE;
}

void content_on_discard(struct actor *self, void *message)
{
    static const struct task_kind kind = {sizeof(struct discard), run, finish, NULL};
    const struct content_discard *request = message;
    struct discard *discard = task_new(&kind, LANE_QUICK, request->directory);
    if (judge(content_of(self), discard, request))
        content_accept(self, &discard->task);
    else
        message_free(discard);
}
