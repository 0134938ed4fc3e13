#include "actors/content/content.h"

#include <stdlib.h>

#include "actors/content/state.h"
#include "runtime/base/random.h"

enum {
    /* Room for every claim of a large service to ask at once, as they do after a restart. */
    REQUEST_LIMIT = 1 << 18,
    SMALL_TREE = 4 << 20,
};

struct content *content_of(const struct actor *self)
{
    return *(struct content **)actor_state(self);
}

void content_accept(struct actor *self, struct task *task)
{
    struct task_queue *queue = &content_of(self)->queue;
    task->request = actor_keep(self);
    if (queue->count < REQUEST_LIMIT) {
        task_submit(self, queue, task);
        return;
    }
    actor_refuse(self, task->request->reply_to, BERTH_REASON_OVERLOADED,
                 "%d requests are waiting for the disk; try again later", REQUEST_LIMIT);
    message_free(task);
}

void content_answer(struct actor *self, const struct task *task, const char *reason,
                    void *reply_slot)
{
    if (task->err.reason != NULL)
        actor_refuse(self, task->request->reply_to, reason, "%s", task->err.message);
    else
        actor_reply(self, task->request->reply_to, mem_take(reply_slot));
}

enum lane content_lane_for(int parent, const char *name, enum tree_access access, bool *is_empty)
{
    struct tree_usage usage;
    bool is_small = tree_measure(parent, name, access, SMALL_TREE, &usage, NULL) == 0 &&
                    usage.size <= SMALL_TREE;
    if (is_empty != NULL)
        *is_empty = is_small && usage.entries == 0;
    return is_small ? LANE_SMALL : LANE_LARGE;
}

static void on_task(struct actor *self, void *message UNUSED)
{
    if (task_returned(self, &content_of(self)->queue, actor_keep(self)))
        content_empty_trash(self);
}

static void on_down(struct actor *self, void *message)
{
    const struct actor_down *down = message;
    guard_forget_owner(&content_of(self)->guard, down->actor);
}

static void start(struct actor *self, const void *args)
{
    struct content *content = (struct content *)args;
    *(struct content **)actor_state(self) = content;
    guard_resume(self, &content->guard);
}

static void content_free(void *args)
{
    struct content *content = args;
    task_queue_free(&content->queue);
    guard_free(&content->guard);
    free(content);
}

static const struct actor_handler handlers[] = {
    {&content_resolve_type, content_on_resolve},
    {&content_prepare_type, content_on_prepare},
    {&content_sync_type, content_on_sync},
    {&content_discard_type, content_on_discard},
    {&content_sweep_type, content_on_sweep},
    {&task_type, on_task},
    {&actor_down_type, on_down},
    {0},
};

static const struct actor_kind content_kind = {
    .name = CONTENT_KIND,
    .state_size = sizeof(struct content *),
    .mailbox_limit = REQUEST_LIMIT,
    .handlers = handlers,
    .start = start,
};

struct actor_ref content_spawn(struct actor_system *system, const char *root)
{
    struct content *content = mem_zalloc(sizeof *content);
    content->queue.root = mem_strdup(root);
    random_bytes(&content->queue.run, sizeof content->queue.run);
    content->guard.queue = &content->queue;
    const struct actor_options options = {"main", ACTOR_OWN_THREAD, .supervised = true,
                                          .args = content, .free_args = content_free};
    return actor_system_spawn(system, &content_kind, &options);
}
