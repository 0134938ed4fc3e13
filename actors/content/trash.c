/* Emptying the trash: one task at a time, after the answer to whatever filled it. */
#include "actors/content/state.h"
#include "runtime/base/fd.h"

static int run(struct task *task)
{
    AUTO(strlist_free) struct strlist names = {0};
    AUTO(fd_close) int trash = layout_open_directory(&task->layout, LAYOUT_TRASH, LAYOUT_MAKE);
    if (trash < 0 || walk_list(trash, &names) < 0)
        return berth_fail_errno(&task->err, BERTH_REASON_INTERNAL, "read it");
    for (size_t i = 0; i < names.count; i++) {
        if (tree_remove(trash, names.items[i], &task->err) < 0)
            berth_fail_context(&task->err, "%s", names.items[i]);
    }
    return 0;
}

static enum task_next finish(struct actor *self, struct task *task)
{
    struct content *content = content_of(self);
    if (task->err.reason != NULL)
        actor_log(self, "empty %s/" LAYOUT_TRASH ": %s", task->layout.path, task->err.message);
    content->emptying_trash = false;
    if (content->more_trash)
        content_empty_trash(self);
    return TASK_DONE;
}

void content_empty_trash(struct actor *self)
{
    static const struct task_kind kind = {sizeof(struct task), run, finish, NULL};
    struct content *content = content_of(self);
    content->more_trash = content->emptying_trash;
    if (content->emptying_trash)
        return;
    content->emptying_trash = true;
    task_submit(self, &content->queue, task_new(&kind, LANE_LARGE, NULL));
}
