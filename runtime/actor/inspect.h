/* What the debug socket shows of a process, and how it sees those at the other end of links: each
 * has an inspector, which joins the debug actor. */
#pragma once

#include "runtime/actor/system.h"
#include "runtime/link/wire.h"

#define DEBUG_KIND "debug"
#define DEBUG_NAME "main"

/* Gives `take` a new reference for each actor that the glob matches, or each if it is NULL. `take`
 * calls nothing of the system's. */
void inspect_actors(struct actor_system *system, const char *process, const char *match,
                    void (*take)(void *context, json_t *item), void *context);
json_t *inspect_describe(const struct actor_trace *event, const char *process);

/* A child of the caller. `process` must outlive it. */
struct actor_ref inspector_spawn(struct actor *parent, const char *process);

/* To the debug actor. It lasts until the inspector is gone. */
struct inspect_join {
    struct message head;
    char *process;
    struct actor_ref inspector;
};
extern const struct message_type inspect_join_type;

/* To an inspector. Answered by `inspect_news` with an array. */
void *inspect_list(const char *match);
/* To an inspector: asks for an `inspect_news` with each event, in place of the listener's earlier
 * trace. Acknowledged. */
void *inspect_trace(const char *pattern, struct actor_ref listener);

struct inspect_news {
    struct message head;
    json_t *json;
};
extern const struct message_type inspect_news_type;

/* For the lists of a link's role: what an inspector's process sends, and is sent. */
extern const struct wire_type inspect_join_wire, inspect_news_wire;
extern const struct wire_type inspect_list_wire, inspect_trace_wire;
#define INSPECT_SENDS &inspect_join_wire, &inspect_news_wire
#define INSPECT_RECEIVES &inspect_list_wire, &inspect_trace_wire
