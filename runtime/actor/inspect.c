#include "runtime/actor/inspect.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>

#include "runtime/base/text.h"
#include "runtime/base/timestamp.h"
#include "runtime/link/link.h"

#define TRACER_KIND "tracer"

/* Messages. */

struct inspect_order {
    struct message head;
    char *glob;
    struct actor_ref listener;
};

static void join_clear(struct message *message)
{
    free(((struct inspect_join *)message)->process);
}

static void order_clear(struct message *message)
{
    free(((struct inspect_order *)message)->glob);
}

static void news_clear(struct message *message)
{
    json_decref(((struct inspect_news *)message)->json);
}

const struct message_type inspect_join_type = {"inspect.join", sizeof(struct inspect_join),
                                               .clear = join_clear};
const struct message_type inspect_news_type = {"inspect.news", sizeof(struct inspect_news),
                                               .clear = news_clear};
static const struct message_type list_type = {"inspect.list", sizeof(struct inspect_order),
                                              .clear = order_clear};
static const struct message_type trace_type = {"inspect.trace", sizeof(struct inspect_order),
                                               .clear = order_clear};

static const struct wire_field join_fields[] = {
    {"process", WIRE(struct inspect_join, process)},
    {"inspector", WIRE(struct inspect_join, inspector)},
    {0},
};
static const struct wire_field order_fields[] = {
    {"glob", WIRE(struct inspect_order, glob), .optional = true},
    {"listener", WIRE(struct inspect_order, listener)},
    {0},
};
static const struct wire_field news_fields[] = {{"json", WIRE(struct inspect_news, json)}, {0}};

const struct wire_type inspect_join_wire = {&inspect_join_type, .fields = join_fields};
const struct wire_type inspect_news_wire = {&inspect_news_type, .fields = news_fields};
const struct wire_type inspect_list_wire = {&list_type, order_fields, .answer = &inspect_news_wire};
const struct wire_type inspect_trace_wire = {&trace_type, .fields = order_fields};

void *inspect_list(const char *match)
{
    struct inspect_order *order = message_new(&list_type);
    order->glob = mem_strdup(match);
    return order;
}

void *inspect_trace(const char *pattern, struct actor_ref listener)
{
    struct inspect_order *order = message_new(&trace_type);
    order->glob = mem_strdup(pattern);
    order->listener = listener;
    return order;
}

/* Takes `json`. */
static void *news_of(json_t *json)
{
    struct inspect_news *news = message_new(&inspect_news_type);
    news->json = json;
    return news;
}

/* What is shown. */

struct listing {
    const char *process, *match;
    void (*take)(void *context, json_t *item);
    void *context;
};

static void list_one(void *context, const struct actor_report *report)
{
    const struct listing *listing = context;
    AUTO(mem_free) char *path = mem_format("%s/%s", report->kind, report->name);
    if (listing->match != NULL && fnmatch(listing->match, report->kind, 0) != 0 &&
        fnmatch(listing->match, path, 0) != 0)
        return;

    json_t *mailbox =
        json_pack("{s:I, s:I, s:I, s:I}", "depth", (json_int_t)report->depth, "peak",
                  (json_int_t)report->peak, "processed", (json_int_t)report->processed, "dropped",
                  (json_int_t)report->dropped);
    json_t *item = json_pack("{s:s, s:o, s:o, s:I, s:s, s:I, s:o}", "kind", report->kind, "name",
                             json_text(report->name), "process", json_text(listing->process),
                             "thread", (json_int_t)report->thread, "state", report->label,
                             "restarts", (json_int_t)report->restarts, "mailbox", mailbox);
    listing->take(listing->context, item);
}

void inspect_actors(struct actor_system *system, const char *process, const char *match,
                    void (*take)(void *context, json_t *item), void *context)
{
    actor_system_survey(system, list_one, &(struct listing){process, match, take, context});
}

json_t *inspect_describe(const struct actor_trace *event, const char *process)
{
    return json_pack("{s:s, s:o, s:o, s:s, s:o}", "time", timestamp_format(event->time_ms).text,
                     "process", json_text(process), "actor", json_text(event->actor), "event",
                     event->event, "detail", json_text(event->detail));
}

/* A tracer passes one trace's events on, until their listener is gone. */

struct tracer {
    struct actor_system *system;
    const char *process;
    struct actor_ref listener;
    uint64_t trace;
    int64_t missed;
};

static struct tracer *tracer_of(const struct actor *self)
{
    return *(struct tracer **)actor_state(self);
}

static void on_event(struct actor *self, void *message)
{
    struct tracer *tracer = tracer_of(self);
    const struct actor_trace *event = message;
    if (text_equal(event->actor, LINK_KIND) && text_equal(event->event, "receive"))
        return; /* To report this would cause the next. */
    json_t *line = inspect_describe(event, tracer->process);
    if (tracer->missed > 0)
        json_object_set_new(line, "missed", json_integer(tracer->missed));
    bool sent = actor_send(self, tracer->listener, news_of(line)) == ACTOR_SENT;
    tracer->missed = sent ? 0 : tracer->missed + 1;
}

static void on_listener_gone(struct actor *self, void *message UNUSED)
{
    actor_exit(self);
}

static void tracer_start(struct actor *self, const void *args)
{
    *(const struct tracer **)actor_state(self) = args;
    actor_monitor(self, tracer_of(self)->listener);
}

static void tracer_free(void *args)
{
    struct tracer *tracer = args;
    actor_untrace(tracer->system, tracer->trace);
    free(tracer);
}

static const struct actor_handler tracer_handlers[] = {
    {&actor_trace_type, on_event},
    {&actor_down_type, on_listener_gone},
    {0},
};
static const struct actor_kind tracer_kind = {TRACER_KIND, sizeof(struct tracer *),
                                              .handlers = tracer_handlers, .start = tracer_start};

/* The inspector. */

struct inspector {
    const char *process;
};

static void append(void *array, json_t *item)
{
    json_array_append_new(array, item);
}

static void on_list(struct actor *self, void *message)
{
    const struct inspector *inspector = actor_state(self);
    const struct inspect_order *order = message;
    json_t *items = json_array();
    inspect_actors(actor_system_of(self), inspector->process, order->glob, append, items);
    actor_reply(self, order->head.reply_to, news_of(items));
}

static void on_trace(struct actor *self, void *message)
{
    const struct inspector *inspector = actor_state(self);
    const struct inspect_order *order = message;
    struct actor_system *system = actor_system_of(self);
    AUTO(mem_free) char *name = mem_format("%" PRIx64, order->listener.id);
    actor_system_stop(system, actor_find(system, TRACER_KIND, name));
    if (order->glob != NULL) { /* Always, but from a peer that is at fault. */
        struct tracer *tracer = mem_zalloc(sizeof *tracer);
        *tracer = (struct tracer){system, inspector->process, .listener = order->listener};
        const struct actor_options options = {name, .child = true, .args = tracer,
                                              .free_args = tracer_free};
        tracer->trace = actor_trace(system, order->glob, actor_spawn(self, &tracer_kind, &options));
    }
    actor_reply(self, order->head.reply_to, NULL);
}

static void inspector_start(struct actor *self, const void *process)
{
    ((struct inspector *)actor_state(self))->process = process;
}

static const struct actor_kind inspector_kind = {
    .name = "inspector",
    .state_size = sizeof(struct inspector),
    .handlers = (const struct actor_handler[]){{&list_type, on_list}, {&trace_type, on_trace}, {0}},
    .start = inspector_start,
};

struct actor_ref inspector_spawn(struct actor *parent, const char *process)
{
    return actor_spawn(parent, &inspector_kind,
                       &(struct actor_options){.child = true, .args = (void *)process});
}
