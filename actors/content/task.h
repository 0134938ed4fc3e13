/* The content actor's disk work. Tasks on one directory run one at a time, in order, and each
 * waits in a lane of its own length, so that long ones never hold all of the work pool. */
#pragma once

#include "actors/content/layout.h"
#include "runtime/actor/system.h"
#include "runtime/base/map.h"

enum lane {
    LANE_INSTANT, /* On the actor's own thread: less work than passing it to another would be. */
    LANE_QUICK,   /* A few system calls, which may wait for the disk. */
    LANE_SMALL,   /* Copies that take moments. */
    LANE_LARGE,   /* Work of any length. */
    LANE_GUARD,   /* Measuring, which must not wait for any of that. */
    LANE_COUNT
};

enum task_next {
    TASK_DONE, /* It is freed. */
    TASK_AGAIN /* It is submitted anew. */
};

struct task;

struct task_kind {
    size_t size; /* Of a struct that begins with the task. */
    /* In its lane, with the layout open. It fails by setting the task's `err`. If it changes
     * the task's `lane` instead, it runs again there, keeping its turn at the directory. */
    int (*run)(struct task *task);
    /* On the actor's thread, afterwards. */
    enum task_next (*finish)(struct actor *self, struct task *task);
    void (*clear)(struct task *task); /* Optional. */
};

struct task {
    struct message head;
    const struct task_kind *kind;
    enum lane lane;
    const char *directory;   /* Or NULL, to take no turn. Lives as long as the task. */
    struct message *request; /* Owned; or NULL. */
    struct layout layout;
    struct berth_error err;

    /* The queue's own. */
    struct list_node node;
    enum lane started_in;
    bool verify;
    struct actor_system *system; /* Set while it is away in the work pool. */
    struct actor_ref actor;
};
extern const struct message_type task_type;

struct task_queue {
    char *root;
    uint32_t run;
    bool verified;          /* The layout is one that we know. */
    struct map directories; /* Each one that has a task, to the list of those behind that task. */
    struct list waiting[LANE_COUNT];
    unsigned running[LANE_COUNT];
    size_t count;
};

void *task_new(const struct task_kind *kind, enum lane lane, const char *directory);
void task_submit(struct actor *self, struct task_queue *queue, struct task *task);
/* Takes a task that has come back from the work pool. Returns whether it added to the trash. */
bool task_returned(struct actor *self, struct task_queue *queue, struct task *task);

bool task_queue_is_busy(const struct task_queue *queue, const char *directory);
void task_queue_free(struct task_queue *queue);
