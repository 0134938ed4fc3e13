/* What the runtime's own files share. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "runtime/actor/relay.h"
#include "runtime/actor/system.h"
#include "runtime/base/map.h"
#include "runtime/base/random.h"

enum {
    TURN_MESSAGES = 64, /* Then the next actor runs. A mailbox that holds more is long. */
    CACHE_LINE = 64,
};

/* The list belongs to the actor's thread, which alone writes every count but `posted` and
 * `dropped`. The counts are atomic so that senders and surveys can read them. */
struct mailbox {
    struct message *first, *last;
    unsigned length; /* Of the list. */
    /* These wrap, and add up to what is waiting, here and in the thread's inbox: all that other
     * threads ever sent, and all that this thread added less all that it took. */
    atomic_uint posted, balance;
    atomic_uint limit, peak, dropped;
    _Atomic uint64_t processed;
};

enum actor_life {
    LIFE_NEW,
    LIFE_RUNNING,
    LIFE_EXITING,
    LIFE_FAILING,
    LIFE_WAITING, /* For its restart. */
    LIFE_OVER,
};

/* A slot. Slots are never freed and never change threads, so a stale address is safe to look up. */
struct actor {
    _Atomic uint64_t id; /* Its generation and index; 0 while the slot is free. */
    struct worker *worker;
    const struct actor_kind *kind;
    void *state;
    struct actor *next; /* In the run queue, or among the free slots. */
    struct mailbox mailbox;
    uint8_t life;
    bool queued;
    bool supervised;
    atomic_bool traced;
    uint32_t index, generation;
    atomic_uint restarts;
    struct actor_timer *timers;
    struct message *monitors;
    struct actor *parent;
    struct list_node sibling; /* Among its parent's children, or its worker's roots. */
    struct list children;
    void *args;
    void (*free_args)(void *args);
    char *path; /* KIND/NAME, if it has a name. */
    _Atomic(const char *) label;
    _Atomic uint64_t host; /* Whose alias it is, or 0. */
};

struct timer_heap {
    struct actor_timer **items;
    size_t count, capacity;
    uint64_t started;
};

struct ask_table {
    struct actor_ask **slots;
    uint32_t *vacant;
    uint32_t count, vacant_count;
    uint32_t serial;
};

/* One thread. All of it is that thread's own, except where a comment says otherwise. */
struct worker {
    struct actor_system *system;
    unsigned number;
    struct actor *first, *last; /* The run queue. */
    struct message *current;    /* Being handled; NULL once it is kept. */
    struct timer_heap timers;
    struct ask_table asks;
    struct rng rng;
    struct pool_thread *thread; /* NULL in a simulation. */
    bool awake;                 /* It will look at the run queue without being told. */
    struct actor *crowded;      /* Whose long mailbox grew last in this turn, or NULL. */
    unsigned crowding;          /* How many messages joined long mailboxes in it. */
    struct message *no_mail;    /* What an empty inbox holds: NULL, or `lookout`. */
    struct message lookout;     /* Tells senders that the thread needs no knock. */

    struct list_node link;    /* Under the system's lock. */
    struct list roots;        /* The same. */
    struct actor *free_slots; /* The same. */

    /* A stack that other threads push to, with release; this one takes it whole, with acquire.
     * It has a cache line to itself. */
    char before_inbox[CACHE_LINE];
    _Atomic(struct message *) inbox;
    char after_inbox[CACHE_LINE];
};

enum {
    SLOT_CHUNK = 256,
    SLOT_CHUNKS = 1 << 16
};

struct actor_system {
    struct actor_system_options options;
    struct sim *sim; /* NULL unless it is one. */
    int64_t clock_offset_ms;
    struct worker **pool;
    unsigned pool_size;
    atomic_uint next_spread;
    atomic_bool closing;

    pthread_mutex_t lock; /* Guards the rest. */
    pthread_cond_t changed;
    struct list workers; /* The pool's, then those with an actor of their own. */
    struct map names;
    struct list traces;
    uint64_t trace_serial;
    bool quit;
    int status;
    size_t running; /* Threads that may yet have actors, and the one that frees the system. */
    uint32_t chunk_count;
    _Atomic(struct actor *) chunks[SLOT_CHUNKS]; /* Written under the lock, read without. */
};

/* For a count that only one thread writes: no locked instruction. */
#define COUNT_ADD(counter, amount)                                                                 \
    atomic_store_explicit(counter, atomic_load_explicit(counter, memory_order_relaxed) + (amount), \
                          memory_order_relaxed)
#define COUNT_GET(counter) atomic_load_explicit(counter, memory_order_relaxed)

/* system.c */
struct actor_system *system_new(const struct actor_system_options *options, unsigned threads);
struct worker *system_add_worker(struct actor_system *system); /* Under the lock. */
int64_t system_now(const struct actor_system *system);

/* slot.c */
struct actor *slot_take(struct worker *worker); /* Under the lock. */
void slot_release(struct actor *actor);
void slots_free(struct actor_system *system);

/* The slot that an address names, whether or not the actor is still in it; or NULL. */
static inline struct actor *slot_of(const struct actor_system *system, struct actor_ref ref)
{
    uint32_t index = (uint32_t)ref.id;
    if (ref.id == 0 || index / SLOT_CHUNK >= SLOT_CHUNKS)
        return NULL;
    struct actor *chunk = atomic_load_explicit(
        (_Atomic(struct actor *) *)&system->chunks[index / SLOT_CHUNK], memory_order_acquire);
    return chunk != NULL ? &chunk[index % SLOT_CHUNK] : NULL;
}

/* The actor at an address, or NULL. Unless it is the calling thread's, it may end at any time. */
static inline struct actor *actor_at(const struct actor_system *system, struct actor_ref ref)
{
    struct actor *actor = slot_of(system, ref);
    if (actor == NULL || atomic_load_explicit(&actor->id, memory_order_acquire) != ref.id)
        return NULL;
    return actor;
}

static inline uint32_t mailbox_limit_of(const struct actor_kind *kind)
{
    return kind->mailbox_limit > 0 ? kind->mailbox_limit : ACTOR_MAILBOX_LIMIT;
}

/* From another thread it may be a little behind, but it counts no message twice. */
static inline unsigned mailbox_depth(const struct mailbox *mailbox)
{
    unsigned posted = atomic_load_explicit(&mailbox->posted, memory_order_acquire);
    int depth = (int)(posted + COUNT_GET(&mailbox->balance));
    return depth > 0 ? (unsigned)depth : 0;
}

/* relay.c */
/* Who gets the message in the actor's place, or the zero address. */
struct actor_ref alias_host(struct actor *actor, const struct message *message);
struct message *alias_wrap(struct actor_ref alias, struct message *message);

/* mailbox.c. `from` is the calling thread's worker, or NULL outside the system. */
enum actor_delivery mail_send(struct actor_system *system, struct worker *from, struct actor_ref to,
                              struct message *message);
void mail_bounce(struct actor_system *system, struct worker *from, struct message *message,
                 enum actor_delivery why);
/* On the actor's thread, whatever the limit. */
void mail_enqueue(struct actor *actor, struct message *message);
bool mail_has_come(const struct worker *worker);
void mail_collect(struct worker *worker);
/* Says whether the thread will collect without being knocked, and collects. */
void mail_watch(struct worker *worker, bool watching);
struct message *mail_next(struct actor *actor);

/* schedule.c */
void schedule(struct actor *actor);
struct actor *schedule_take(struct worker *worker, size_t position);
/* Gives an actor that was just taken its turn. Returns how many messages it handled. */
unsigned schedule_turn(struct actor *actor, unsigned most);
/* After a turn that crowded a mailbox, lets its actor handle as many as were added, out of turn.
 * So a sender pays for what it sends, and many senders do not outrun one receiver. If that actor
 * crowds another meanwhile, it gives way in the same manner. */
unsigned schedule_relieve(struct worker *worker, unsigned most);

/* life.c */
extern const struct message_type life_wake_type, life_monitor_type;
void life_start(struct actor *actor);
void life_settle(struct actor *actor); /* Carries out an exit or failure that is pending. */
void life_end(struct actor *actor);
void life_notify_monitors(struct actor *actor);
void life_end_all(struct worker *worker);
bool life_handle(struct actor *actor, struct message *message); /* The runtime's own messages. */
void life_notify(struct actor_system *system, struct worker *from, struct message *monitor);

/* timer.c */
void timers_fire_first(struct worker *worker);
int64_t timers_next(const struct worker *worker); /* INT64_MAX if there is none. */

/* ask.c */
/* Makes a message a request, which the caller then sends. */
struct actor_ask *ask_open(struct actor *self, struct message *head, int64_t timeout_ms,
                           actor_reply_fn *done, void *context);
static inline bool message_is_answer(const struct message *message)
{
    return message->reply_to.ask != 0 && message->reply_to.actor.id == 0;
}
void ask_answered(struct actor *self, struct message *answer);
void ask_refuse(struct actor_system *system, struct worker *from, struct reply_to to,
                const char *reason, const char *message);
struct actor_ask *ask_of(struct actor_timer *timer); /* Whose deadline it is, or NULL. */

/* work.c */
struct work {
    uv_work_t request;
    struct worker *worker;
    struct actor_ref actor;
    unsigned restarts;
    void (*run)(void *job);
    struct message *job;
};
void work_finish(struct work *work);

/* pool.c */
int pool_start(struct worker *worker, struct berth_error *err); /* Under the lock. */
void pool_stop(struct actor_system *system);
void pool_wake(struct worker *worker);  /* Its run queue is no longer empty. */
void pool_knock(struct worker *worker); /* From any thread: its inbox is no longer empty. */
void pool_arm(struct worker *worker, int64_t due_ms);

/* sim.c */
bool sim_intercept(struct sim *sim, struct message *message); /* True if it took the message. */
void sim_work(struct sim *sim, struct work *work);
int64_t sim_clock(const struct sim *sim);
void sim_free(struct sim *sim);

/* trace.c */
bool trace_wanted(struct actor_system *system, const struct actor *actor); /* Under the lock. */
void trace_emit(struct actor *actor, const char *event, const char *detail);
void traces_free(struct actor_system *system);

static inline void trace_event(struct actor *actor, const char *event, const char *detail)
{
    if (COUNT_GET(&actor->traced))
        trace_emit(actor, event, detail);
}
