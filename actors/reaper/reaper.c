#include "actors/reaper/reaper.h"

#include <stdlib.h>
#include <string.h>

#include "actors/claim/claim.h"
#include "actors/content/content.h"
#include "actors/service/uplink.h"
#include "actors/store/store.h"
#include "runtime/base/map.h"

enum {
    SOON_MS = 250, /* Most claims change again, or go, before they are worth asking. */
    ANSWER_MS = 10 * 1000,
    RETRY_MS = 5 * 1000,
    LOADING_MS = 60 * 1000,
    SWEEP_DELAY_MS = 60 * 60 * 1000,
};

static const struct message_type reaper_review_type = {
    "reaper.review", sizeof(struct message), .repeat = message_repeat_plain, .urgent = true};
const struct wire_type reaper_review_wire = {.type = &reaper_review_type};

void reaper_review(struct actor *self, struct actor_ref hub)
{
    actor_send_named(self, hub, REAPER_KIND, "main", message_new(&reaper_review_type));
}

struct ward {
    const char *uid;
    struct actor_timer due;
    struct actor_ask *ask;
    char path[];
};

/* It outlives a restart of the actor. */
struct reaper_args {
    struct reaper_options options;
    bool has_run;
};

struct reaper {
    const struct reaper_options *options;
    struct map wards; /* By uid. */

    /* A round reads every claim, and then sweeps. */
    struct actor_timer next_round;
    struct content_sweep *sweep; /* Being filled in, while a round reads. */
    int64_t read;                /* How many claims the latest round has read. */
    int64_t wanted_ms;           /* When the round after this one should begin; 0 for no need. */
};

static void begin_round(struct actor *self, struct actor_timer *timer);

static void want_round(struct actor *self, int64_t delay_ms)
{
    struct reaper *reaper = actor_state(self);
    int64_t at_ms = actor_now(self) + delay_ms;
    if (reaper->wanted_ms == 0 || at_ms < reaper->wanted_ms)
        reaper->wanted_ms = at_ms;
    if (reaper->sweep == NULL)
        actor_timer_start(self, &reaper->next_round, reaper->wanted_ms, begin_round);
}

static void forget(struct reaper *reaper, struct ward *ward)
{
    actor_timer_stop(&ward->due);
    actor_ask_cancel(ward->ask);
    free(map_remove(&reaper->wards, ward->uid));
}

static void check(struct actor *self, struct actor_timer *timer);

static void check_by(struct actor *self, struct ward *ward, int64_t at_ms)
{
    if (!actor_timer_running(&ward->due) || at_ms < ward->due.due_ms)
        actor_timer_start(self, &ward->due, at_ms, check);
}

/* `checked` is NULL if the claim did not answer. An older version does not give its own time. */
static int64_t time_left_ms(const struct actor *self, const struct claim_checked *checked)
{
    if (checked == NULL)
        return SOON_MS;
    int64_t now_ms = checked->now_ms != 0 ? checked->now_ms : actor_now(self);
    return checked->again_ms >= now_ms ? checked->again_ms - now_ms : SOON_MS;
}

static void on_checked(struct actor *self, void *context, void *reply,
                       const struct berth_error *err)
{
    struct ward *ward = context;
    ward->ask = NULL;
    if (berth_error_is(err, BERTH_REASON_NO_SUCH_ACTOR) || berth_error_is(err, BERTH_REASON_GONE)) {
        /* Either it is gone from the store too, or its agent is starting: a round tells which.
         * An agent asks for one when it has started, so this waits a millisecond a claim more. */
        struct reaper *reaper = actor_state(self);
        want_round(self, RETRY_MS + reaper->read);
        forget(reaper, ward);
    } else {
        check_by(self, ward, actor_now(self) + time_left_ms(self, reply));
    }
}

static void check(struct actor *self, struct actor_timer *timer)
{
    struct ward *ward = CONTAINER_OF(timer, struct ward, due);
    if (ward->ask != NULL) {
        check_by(self, ward, actor_now(self) + SOON_MS);
        return;
    }
    const struct reaper *reaper = actor_state(self);
    ward->ask = actor_ask_named(self, reaper->options->uplink, CLAIM_KIND, ward->path,
                                message_new(&claim_check_type), ANSWER_MS, on_checked, ward);
}

static void watch_over(struct actor *self, const struct object *claim)
{
    struct reaper *reaper = actor_state(self);
    struct ward *ward = map_get(&reaper->wards, claim->uid);
    if (ward == NULL) {
        AUTO(mem_free) char *path = object_path(claim->namespace, claim->name);
        ward = mem_zalloc(sizeof *ward + strlen(path) + 1);
        ward->uid = map_put(&reaper->wards, claim->uid, ward);
        memcpy(ward->path, path, strlen(path) + 1);
    }
    check_by(self, ward, actor_now(self) + SOON_MS);
}

static void on_event(struct actor *self, void *message)
{
    struct reaper *reaper = actor_state(self);
    const struct store_event *event = message;
    if (event->object == NULL) {
        want_round(self, 0);
    } else if (!event->deleted) {
        watch_over(self, event->object);
    } else {
        struct ward *ward = map_get(&reaper->wards, event->object->uid);
        if (ward != NULL)
            forget(reaper, ward);
        want_round(self, SWEEP_DELAY_MS); /* It may have left its directory. */
    }
}

static void on_review(struct actor *self, void *message UNUSED)
{
    want_round(self, 0);
}

static void end_round(struct actor *self)
{
    struct reaper *reaper = actor_state(self);
    message_free(mem_take(&reaper->sweep));
    if (reaper->wanted_ms != 0)
        actor_timer_start(self, &reaper->next_round, reaper->wanted_ms, begin_round);
}

static void on_swept(struct actor *self, void *context UNUSED, void *reply,
                     const struct berth_error *err)
{
    int64_t next_ms = err == NULL ? ((struct content_swept *)reply)->next_ms : 0;
    if (err != NULL)
        actor_log(self, "could not sweep: %s", err->message);
    if (err != NULL || next_ms != 0)
        want_round(self, next_ms > actor_now(self) ? next_ms - actor_now(self) : SWEEP_DELAY_MS);
}

static void read_page(struct actor *self, const struct store_objects *before);

static void on_page(struct actor *self, void *context UNUSED, void *reply,
                    const struct berth_error *err)
{
    struct reaper *reaper = actor_state(self);
    const struct store_objects *page = reply;
    if (err != NULL) {
        want_round(self, RETRY_MS);
        end_round(self);
        return;
    }
    reaper->read += (int64_t)page->count;
    for (size_t i = 0; i < page->count; i++) {
        const char *directory = json_get_text(page->items[i]->status, "directory");
        if (directory != NULL)
            strlist_add(&reaper->sweep->in_use, directory);
        watch_over(self, page->items[i]);
    }
    if (page->count == STORE_PAGE) {
        read_page(self, page);
        return;
    }
    reaper->sweep->now_ms = actor_now(self);
    reaper->sweep->keep_ms = REAPER_KEEP_MS;
    actor_ask(self, reaper->options->content, mem_take(&reaper->sweep), SWEEP_DELAY_MS, on_swept,
              NULL);
    end_round(self);
}

static void read_page(struct actor *self, const struct store_objects *before)
{
    const struct reaper *reaper = actor_state(self);
    void *read = store_read_scan(store_read(KIND_CLAIM, NULL, NULL, NULL), before);
    actor_ask(self, reaper->options->store, read, STORE_TIMEOUT_MS, on_page, NULL);
}

static void begin_round(struct actor *self, struct actor_timer *timer UNUSED)
{
    struct reaper *reaper = actor_state(self);
    reaper->wanted_ms = reaper->read = 0;
    reaper->sweep = message_new(&content_sweep_type);
    read_page(self, NULL);
}

static void watch_claims(struct actor *self)
{
    const struct reaper *reaper = actor_state(self);
    actor_send(self, reaper->options->store, store_watch(KIND_CLAIM, actor_self(self)));
}

static void forget_all(struct reaper *reaper)
{
    map_each(entry, &reaper->wards)
        forget(reaper, entry->value);
}

static void on_uplink(struct actor *self, void *message)
{
    forget_all(actor_state(self));
    if (!((struct uplink_state *)message)->up)
        return;
    watch_claims(self);
    want_round(self, 0);
}

static void start(struct actor *self, const void *args)
{
    struct reaper *reaper = actor_state(self);
    struct reaper_args *given = (struct reaper_args *)args;
    reaper->options = &given->options;
    if (reaper->options->uplink.id != 0) {
        actor_send(self, reaper->options->uplink, uplink_watch(actor_self(self)));
        return;
    }
    watch_claims(self);
    /* At the first start it is sooner, as each agent has loaded its claims. */
    want_round(self, given->has_run ? RETRY_MS : LOADING_MS);
    given->has_run = true;
}

static void stop(struct actor *self)
{
    struct reaper *reaper = actor_state(self);
    forget_all(reaper);
    map_free(&reaper->wards);
    message_free(reaper->sweep);
}

static const struct actor_handler handlers[] = {
    {&store_event_type, on_event},
    {&reaper_review_type, on_review},
    {&uplink_state_type, on_uplink},
    {0},
};

static const struct actor_kind reaper_kind = {
    .name = REAPER_KIND,
    .state_size = sizeof(struct reaper),
    .handlers = handlers,
    .start = start,
    .stop = stop,
};

struct actor_ref reaper_spawn(struct actor_system *system, const struct reaper_options *options)
{
    struct reaper_args *args = mem_zalloc(sizeof *args);
    args->options = *options;
    const struct actor_options spawn = {"main", .supervised = true, .args = args,
                                        .free_args = free};
    return actor_system_spawn(system, &reaper_kind, &spawn);
}
