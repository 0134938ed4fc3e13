#include "actors/launcher/driver.h"

#include <stdlib.h>

#include "actors/agent/call.h"
#include "actors/launcher/place.h"
#include "proto/reasons.h"
#include "proto/resource/warm.h"
#include "runtime/base/map.h"
#include "runtime/base/text.h"

struct driver_args {
    const struct launcher *const *launchers;
    const struct launcher_env *env;
};

struct driver {
    const struct driver_args *args;
    void **states;               /* Of each launcher; NULL until they have recovered. */
    struct message *held, *last; /* The starts and stops that came before that. */
    struct map places;           /* By lineage. */
    struct list abandoned;       /* Those with a warm sandbox whose pool has gone. */
};

struct recovery {
    struct message head;
    struct driver_args args;
};

static const struct message_type recovery_type = {"launcher.recovered",
                                                  .size = sizeof(struct recovery)};

static void *state_of(const struct place *place)
{
    const struct driver *driver = actor_state(place->driver);
    size_t index = 0;
    while (driver->args->launchers[index] != place->run->launcher)
        index++;
    return driver->states[index];
}

static void place_free(struct place *place)
{
    message_free(place->run);
    message_free(place->next);
    message_free(place->readiness);
    buf_free(&place->log);
    berth_error_clear(&place->loss);
    free(place->namespace);
    free(place);
}

static const struct driver_start *take_next(struct place *place)
{
    const struct driver_start *run = place->run = mem_take(&place->next);
    place->sandbox = (struct launcher_sandbox){run->namespace,
                                               run->claim,
                                               run->class,
                                               &run->overrides,
                                               .workspace = run->workspace,
                                               .egress = run->egress,
                                               .launcher = run->launcher,
                                               .tenancy = &run->tenancy,
                                               .data = place->sandbox.data};
    return run;
}

/* A pool that is made anew does not count what its forerunner left, which may never end. */
static bool has_room(const struct place *warm)
{
    list_each(node, &((struct driver *)actor_state(warm->driver))->abandoned)
        if (warm_same_pool(warm->lineage, CONTAINER_OF(node, struct place, in_abandoned)->lineage))
            return false;
    return true;
}

static void launch_next(struct place *place)
{
    static const struct berth_error crowded = {BERTH_REASON_NOT_READY,
                                               "the sandboxes of an earlier pool have yet to end"};
    if (place->next->tenancy.warm && !has_room(place)) {
        driver_report_unready(place->driver, place->next->id, &crowded);
        return;
    }
    const struct driver_start *run = take_next(place);
    place->sandbox.data = NULL;
    place->phase = RUN_LIVE;
    place->keeps_log = (run->launcher->caps & LAUNCHER_CAP_LOGS) != 0;
    run->launcher->launch(state_of(place), &place->sandbox);
}

/* Whether no launcher has a sandbox there from an earlier service. Those that have one end it,
 * unless the start that is waiting can adopt it. */
static bool is_clear(const struct place *place)
{
    const struct driver *driver = actor_state(place->driver);
    const struct launcher *const *launchers = driver->args->launchers;
    const struct launcher *heir = place->next != NULL ? place->next->launcher : NULL;
    bool clear = true;
    for (size_t i = 0; launchers[i] != NULL; i++)
        if (launchers[i]->clear != NULL && (heir == NULL || heir->clear != launchers[i]->clear))
            clear &= launchers[i]->clear(driver->states[i], place->namespace, place->lineage);
    return clear;
}

/* Ends the place's sandbox, and once there is none does what waited for that. */
static void turn_over(struct place *place)
{
    if (place->phase == RUN_LIVE) {
        place->phase = RUN_DESTROYED;
        place->run->launcher->destroy(state_of(place), &place->sandbox);
    }
    bool awaited = place->stopper.owner.id != 0 && place->stopper.owner.id == place->owner.id;
    if (place->phase != RUN_NONE || (awaited && place->next == NULL && !is_clear(place)))
        return;

    if (place->stopper.owner.id != 0)
        driver_report_end(place->driver, place->stopper, NULL);
    place->stopper = (struct launch_id){0};
    if (place->next != NULL) {
        if (is_clear(place))
            launch_next(place);
    } else if (place->owner.id == 0) {
        map_remove(&((struct driver *)actor_state(place->driver))->places, place->lineage);
        place_free(place);
    }
}

/* The place of a lineage, made over to `owner`, with no start waiting. Another owner that waited
 * there is told not to. */
static struct place *take_place(struct actor *self, const char *lineage, struct actor_ref owner)
{
    struct driver *driver = actor_state(self);
    struct place *place = map_get(&driver->places, lineage);
    if (place == NULL) {
        place = mem_zalloc(sizeof *place);
        place->driver = self;
        place->keeps_log = true;
        place->lineage = map_put(&driver->places, lineage, place);
    }
    if (place->next != NULL && place->next->id.owner.id != owner.id)
        driver_report_end(self, place->next->id, NULL);
    if (place->stopper.owner.id != 0 && place->stopper.owner.id != owner.id)
        driver_report_end(self, place->stopper, NULL);
    message_free(mem_take(&place->next));
    place->owner = owner;
    return place;
}

static bool can_adopt(const struct place *place)
{
    return place->phase == RUN_LIVE && place->readiness != NULL &&
           place->run->launcher == place->next->launcher &&
           text_equal(place->run->class->revision, place->next->class->revision);
}

static void adopt_next(struct place *place)
{
    struct driver_report *farewell = message_new(&driver_report_type);
    farewell->serial = place->run->id.serial;
    farewell->adopted = true;
    actor_send(place->driver, place->run->id.owner, farewell);
    message_free(place->run);

    const struct driver_start *run = take_next(place);
    struct driver_report *readiness = mem_take(&place->readiness);
    if (run->launcher->adopt != NULL) {
        message_free(readiness);
        run->launcher->adopt(state_of(place), &place->sandbox);
        return;
    }
    readiness->serial = run->id.serial;
    actor_send(place->driver, run->id.owner, readiness);
}

static void start_sandbox(struct actor *self, struct driver_start *start)
{
    struct place *place = take_place(self, start->tenancy.lineage, start->id.owner);
    place->next = start;
    mem_set(&place->namespace, start->namespace);
    if (can_adopt(place))
        adopt_next(place);
    else
        turn_over(place);
}

static void stop_sandbox(struct actor *self, const struct driver_stop *stop)
{
    struct driver *driver = actor_state(self);
    const struct place *known = map_get(&driver->places, stop->lineage);
    if ((stop->leaving || stop->unless_adopted) &&
        (known == NULL || known->owner.id != stop->id.owner.id))
        return;

    struct place *place =
        take_place(self, stop->lineage, stop->leaving ? (struct actor_ref){0} : stop->id.owner);
    bool own_run = (place->phase == RUN_LIVE || place->phase == RUN_DESTROYED) &&
                   place->run->id.owner.id == stop->id.owner.id &&
                   place->run->id.serial == stop->id.serial;
    if (!stop->leaving && !own_run)
        place->stopper = stop->id;
    mem_set(&place->namespace, stop->namespace);
    if (stop->leaving && place->phase != RUN_NONE && place->run->tenancy.warm &&
        !list_holds(&driver->abandoned, &place->in_abandoned))
        list_append(&driver->abandoned, &place->in_abandoned);
    if (stop->leaving && place->phase == RUN_LIVE && place->run->launcher->leave != NULL) {
        place->phase = RUN_DESTROYED;
        place->run->launcher->leave(state_of(place), &place->sandbox);
    }
    turn_over(place);
}

/* Takes `order`. */
static void obey(struct actor *self, struct message *order)
{
    if (order->type == &driver_start_type) {
        start_sandbox(self, (struct driver_start *)order);
    } else {
        stop_sandbox(self, (struct driver_stop *)order);
        message_free(order);
    }
}

static void on_order(struct actor *self, void *message UNUSED)
{
    struct driver *driver = actor_state(self);
    struct message *order = actor_keep(self);
    if (driver->states != NULL) {
        obey(self, order);
        return;
    }
    *(driver->held != NULL ? &driver->last->next : &driver->held) = order;
    driver->last = order;
}

static void start_warm_ones(const struct driver *driver)
{
    map_each(entry, &driver->places) {
        struct place *place = entry->value;
        if (place->next != NULL && place->next->tenancy.warm)
            turn_over(place);
    }
}

static void on_vacancy(struct actor *self, void *message)
{
    struct driver *driver = actor_state(self);
    struct place *place = ((struct vacancy *)message)->place;
    bool makes_room = false;
    if (list_holds(&driver->abandoned, &place->in_abandoned)) {
        list_remove(&driver->abandoned, &place->in_abandoned);
        makes_room = has_room(place);
    }
    message_free(mem_take(&place->run));
    message_free(mem_take(&place->readiness));
    place->phase = RUN_NONE;
    turn_over(place);
    if (makes_room)
        start_warm_ones(driver);
}

static bool is_being_vacated(const struct place *place, const struct driver_vacated *request)
{
    const struct driver_start *run = place->run;
    return place->owner.id == 0 && run != NULL && run->launcher->leave == NULL &&
           text_equal(run->namespace, request->namespace) &&
           text_equal(run->tenancy.runtime, request->runtime);
}

static void on_vacated(struct actor *self, void *message)
{
    const struct driver *driver = actor_state(self);
    const struct driver_vacated *request = message;
    bool busy = false;
    for (const struct message *order = driver->held; order != NULL; order = order->next)
        busy |= order->type == &driver_stop_type && ((const struct driver_stop *)order)->leaving;
    map_each(entry, &driver->places)
        busy |= is_being_vacated(entry->value, request);
    if (busy)
        actor_refuse(self, request->head.reply_to, BERTH_REASON_NOT_READY, "a sandbox is ending");
    else
        actor_reply(self, request->head.reply_to, NULL);
}

static void on_logs(struct actor *self, void *message)
{
    const struct driver_logs *request = message;
    struct reply_to to = request->head.reply_to;
    struct place *place = map_get(&((struct driver *)actor_state(self))->places, request->lineage);
    if (place == NULL)
        actor_reply(self, to, message_new(&sandbox_logs_type));
    else if (!place->keeps_log)
        actor_refuse(self, to, BERTH_REASON_UNSUPPORTED,
                     "this sandbox's launcher does not support logs");
    else if (place->phase == RUN_LIVE && place->run->launcher->read_log != NULL)
        place->run->launcher->read_log(state_of(place), &place->sandbox, to);
    else
        launcher_sandbox_answer_logs(&place->sandbox, to, "", 0);
}

static void on_fetch(struct actor *self, void *message)
{
    const struct driver_fetch *request = message;
    struct reply_to to = request->head.reply_to;
    struct place *place = map_get(&((struct driver *)actor_state(self))->places, request->lineage);
    bool runs = place != NULL && (place->phase == RUN_LIVE || place->phase == RUN_DESTROYED);
    if (runs && place->run->launcher->fetch != NULL) {
        place->run->launcher->fetch(state_of(place), &place->sandbox, to);
    } else if (place != NULL && place->loss.reason != NULL) {
        actor_refuse_with(self, to, &place->loss);
        berth_error_clear(&place->loss);
    } else {
        actor_reply(self, to, NULL);
    }
}

void launcher_lineage_cleared(struct actor *self, const char *lineage)
{
    struct place *place = map_get(&((struct driver *)actor_state(self))->places, lineage);
    if (place != NULL && place->phase == RUN_NONE)
        turn_over(place);
}

static void recover(void *job)
{
    const struct driver_args *args = &((struct recovery *)job)->args;
    for (size_t i = 0; args->launchers[i] != NULL; i++)
        if (args->launchers[i]->recover != NULL)
            args->launchers[i]->recover(args->env);
}

static void on_recovered(struct actor *self, void *message UNUSED)
{
    struct driver *driver = actor_state(self);
    const struct launcher *const *launchers = driver->args->launchers;
    size_t count = 0;
    while (launchers[count] != NULL)
        count++;
    driver->states = mem_array(count, sizeof *driver->states);
    for (size_t i = 0; i < count; i++)
        driver->states[i] =
            launchers[i]->open != NULL ? launchers[i]->open(self, driver->args->env) : NULL;

    actor_set_label(self, "running");
    for (struct message *order; (order = driver->held) != NULL;) {
        driver->held = order->next;
        obey(self, order);
    }
}

static void start(struct actor *self, const void *args)
{
    struct driver *driver = actor_state(self);
    struct recovery *recovery = message_new(&recovery_type);
    driver->args = args;
    recovery->args = *driver->args;
    actor_set_label(self, "recovering");
    actor_work(self, recover, recovery);
}

static void stop(struct actor *self)
{
    struct driver *driver = actor_state(self);
    const struct launcher *const *launchers = driver->args->launchers;
    for (size_t i = 0; driver->states != NULL && launchers[i] != NULL; i++)
        if (launchers[i]->close != NULL)
            launchers[i]->close(driver->states[i]);
    free(driver->states);

    for (struct message *order; (order = driver->held) != NULL; message_free(order))
        driver->held = order->next;
    map_each(entry, &driver->places)
        place_free(entry->value);
    map_free(&driver->places);
}

static const struct actor_handler handlers[] = {
    {&driver_start_type, on_order},     {&driver_stop_type, on_order},
    {&driver_vacancy_type, on_vacancy}, {&driver_vacated_type, on_vacated},
    {&driver_logs_type, on_logs},       {&recovery_type, on_recovered},
    {&driver_fetch_type, on_fetch},     {0},
};

static const struct actor_kind driver_kind = {
    .name = "launcher",
    .state_size = sizeof(struct driver),
    .handlers = handlers,
    .start = start,
    .stop = stop,
};

struct actor_ref driver_spawn(struct actor_system *system, const struct launcher *const *launchers,
                              const struct launcher_env *env)
{
    struct driver_args *args = mem_zalloc(sizeof *args);
    *args = (struct driver_args){launchers, env};
    struct actor_options options = {"driver", .args = args, .free_args = free};
    return actor_system_spawn(system, &driver_kind, &options);
}
