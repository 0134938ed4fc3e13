#include "actors/content/task.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/base/fd.h"

/* The pool has four threads, and the large and guard lanes can hold three of them for long. */
static const unsigned lane_widths[LANE_COUNT] = {
    [LANE_INSTANT] = 64, [LANE_QUICK] = 16, [LANE_SMALL] = 2, [LANE_LARGE] = 2, [LANE_GUARD] = 1,
};

/* The runtime drops the work of an actor that has restarted since, but this queue is still
 * waiting for it. So the task moves into a new message, which is sent like any other. */
static void send_home(const struct task *dropped)
{
    struct task *task = memcpy(mem_zalloc(dropped->kind->size), dropped, dropped->kind->size);
    task->head = (struct message){.type = &task_type};
    task->system = NULL;
    actor_system_send(dropped->system, task->actor, task);
}

static void task_clear(struct message *message)
{
    struct task *task = (struct task *)message;
    if (task->system != NULL) {
        send_home(task);
        return;
    }
    if (task->kind->clear != NULL)
        task->kind->clear(task);
    message_free(task->request);
    berth_error_clear(&task->err);
    free(task->layout.path);
}

const struct message_type task_type = {
    .name = "content.task",
    .size = sizeof(struct task),
    .clear = task_clear,
    .urgent = true,
};

void *task_new(const struct task_kind *kind, enum lane lane, const char *directory)
{
    struct task *task = mem_zalloc(kind->size);
    *task =
        (struct task){.head.type = &task_type, .kind = kind, .lane = lane, .directory = directory};
    return task;
}

static void work(void *job)
{
    struct task *task = job;
    if (layout_open(&task->layout, task->verify, &task->err) == 0) {
        task->verify = false;
        task->kind->run(task);
    }
    fd_close(&task->layout.root);
}

static struct task *take_first(struct list *tasks)
{
    struct list_node *node = tasks->first;
    assert(node != NULL);
    list_remove(tasks, node);
    return CONTAINER_OF(node, struct task, node);
}

static void start_task(struct actor *self, struct task *task)
{
    if (task->lane == LANE_INSTANT) {
        work(task);
        actor_send(self, actor_self(self), task);
        return;
    }
    task->system = actor_system_of(self);
    task->actor = actor_self(self);
    actor_work(self, work, task);
}

static void fill_lane(struct actor *self, struct task_queue *queue, enum lane lane)
{
    while (queue->waiting[lane].count > 0 && queue->running[lane] < lane_widths[lane]) {
        struct task *task = take_first(&queue->waiting[lane]);
        task->started_in = lane;
        task->verify = !queue->verified;
        queue->running[lane]++;
        start_task(self, task);
    }
}

static void join_lane(struct actor *self, struct task_queue *queue, struct task *task)
{
    list_append(&queue->waiting[task->lane], &task->node);
    fill_lane(self, queue, task->lane);
}

void task_submit(struct actor *self, struct task_queue *queue, struct task *task)
{
    mem_set(&task->layout.path, queue->root);
    task->layout.run = queue->run;
    queue->count++;
    if (task->directory != NULL) {
        struct list *behind = map_get(&queue->directories, task->directory);
        if (behind != NULL) {
            list_append(behind, &task->node);
            return;
        }
        map_put(&queue->directories, task->directory, mem_zalloc(sizeof *behind));
    }
    join_lane(self, queue, task);
}

static void pass_turn(struct actor *self, struct task_queue *queue, const char *directory)
{
    struct list *behind = map_get(&queue->directories, directory);
    if (behind->count > 0)
        join_lane(self, queue, take_first(behind));
    else
        free(map_remove(&queue->directories, directory));
}

bool task_returned(struct actor *self, struct task_queue *queue, struct task *task)
{
    bool left_trash = task->layout.left_trash;
    task->layout.left_trash = false;
    task->system = NULL;
    queue->verified |= !task->verify;
    queue->running[task->started_in]--;
    fill_lane(self, queue, task->started_in);
    if (task->lane != task->started_in) {
        join_lane(self, queue, task);
        return left_trash;
    }
    queue->count--;
    if (task->directory != NULL)
        pass_turn(self, queue, task->directory);
    if (task->kind->finish(self, task) == TASK_AGAIN)
        task_submit(self, queue, task);
    else
        message_free(task);
    return left_trash;
}

bool task_queue_is_busy(const struct task_queue *queue, const char *directory)
{
    return map_get(&queue->directories, directory) != NULL;
}

static void free_tasks(struct list *tasks)
{
    list_each(node, tasks)
        message_free(CONTAINER_OF(node, struct task, node));
}

void task_queue_free(struct task_queue *queue)
{
    for (size_t lane = 0; lane < LANE_COUNT; lane++)
        free_tasks(&queue->waiting[lane]);
    map_each(entry, &queue->directories) {
        free_tasks(entry->value);
        free(entry->value);
    }
    map_free(&queue->directories);
    free(queue->root);
}
