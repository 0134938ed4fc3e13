/* Tracing actors, and the system's log. */
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>

#include "runtime/actor/internal.h"
#include "runtime/base/text.h"

struct trace {
    struct list_node link;
    uint64_t number;
    char *pattern;
    struct actor_ref listener;
};

static void event_clear(struct message *message)
{
    struct actor_trace *event = (struct actor_trace *)message;
    free(event->actor);
    free(event->detail);
}

const struct message_type actor_trace_type = {"trace", sizeof(struct actor_trace),
                                              .clear = event_clear};

static const char *path_of(const struct actor *actor)
{
    return actor->path != NULL ? actor->path : actor->kind->name;
}

static bool matches(const struct trace *trace, const struct actor *actor)
{
    return fnmatch(trace->pattern, actor->kind->name, 0) == 0 ||
           fnmatch(trace->pattern, path_of(actor), 0) == 0;
}

bool trace_wanted(struct actor_system *system, const struct actor *actor)
{
    list_each(node, &system->traces)
        if (matches(CONTAINER_OF(node, struct trace, link), actor))
            return true;
    return false;
}

/* A survey's visitor, and so under the lock. */
static void mark(void *system, const struct actor_report *report)
{
    struct actor *actor = slot_of(system, report->ref);
    actor->traced = trace_wanted(system, actor);
}

uint64_t actor_trace(struct actor_system *system, const char *pattern, struct actor_ref listener)
{
    struct trace *trace = mem_zalloc(sizeof *trace);
    trace->pattern = mem_strdup(pattern);
    trace->listener = listener;

    pthread_mutex_lock(&system->lock);
    uint64_t number = trace->number = ++system->trace_serial;
    list_append(&system->traces, &trace->link);
    pthread_mutex_unlock(&system->lock);
    actor_system_survey(system, mark, system);
    return number;
}

static void trace_free(struct actor_system *system, struct trace *trace)
{
    list_remove(&system->traces, &trace->link);
    free(trace->pattern);
    free(trace);
}

void actor_untrace(struct actor_system *system, uint64_t trace)
{
    pthread_mutex_lock(&system->lock);
    list_each(node, &system->traces)
        if (CONTAINER_OF(node, struct trace, link)->number == trace)
            trace_free(system, CONTAINER_OF(node, struct trace, link));
    pthread_mutex_unlock(&system->lock);
    actor_system_survey(system, mark, system);
}

void traces_free(struct actor_system *system)
{
    list_each(node, &system->traces)
        trace_free(system, CONTAINER_OF(node, struct trace, link));
}

void trace_emit(struct actor *actor, const char *event, const char *detail)
{
    struct actor_system *system = actor->worker->system;
    pthread_mutex_lock(&system->lock);
    list_each(node, &system->traces) {
        const struct trace *trace = CONTAINER_OF(node, struct trace, link);
        if (!matches(trace, actor))
            continue;
        struct actor_trace *message = message_new(&actor_trace_type);
        message->time_ms = system_now(system);
        message->actor = mem_strdup(path_of(actor));
        message->event = event;
        message->detail = mem_strdup(detail);
        actor_send(actor, trace->listener, message);
    }
    pthread_mutex_unlock(&system->lock);
}

void actor_note(struct actor *self, const char *format, ...)
{
    if (!COUNT_GET(&self->traced))
        return;
    va_list args;
    va_start(args, format);
    AUTO(mem_free) char *note = mem_vformat(format, args);
    va_end(args);
    trace_emit(self, "note", note);
}

void actor_log(struct actor *self, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO(mem_free) char *note = mem_vformat(format, args);
    va_end(args);
    trace_event(self, "note", note);

    const struct actor_system_options *options = &self->worker->system->options;
    AUTO(mem_free) char *raw = mem_format("%s: %s", path_of(self), note);
    AUTO(mem_free) char *line = text_printable(raw, TEXT_ONE_LINE);
    if (options->log != NULL)
        options->log(options->log_context, line);
    else
        fprintf(stderr, "berth: %s\n", line);
}
