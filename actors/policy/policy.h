/* The policy actor: keeps every ToolPolicy compiled, decides tool calls, and tells the audit log.
 *
 * It has a thread of its own, so that a costly rule holds up no sandbox. */
#pragma once

#include "actors/reconciler/plane.h"
#include "runtime/actor/system.h"
#include "runtime/link/wire.h"

#define POLICY_KIND "policy"
#define POLICY_NAME "main"

struct actor_ref policy_spawn(struct actor_system *system, const struct plane *plane);

/* Every policy, registry and runtime, in place of those that it had. Acknowledged once they are in
 * force. Until the first, it holds the requests for decisions. */
struct policy_configure {
    struct message head;
    const struct object **objects;
    size_t count;
};
extern const struct message_type policy_configure_type;

/* Answered by `policy_decided`. Refused as BadRequest for a malformed text, and as Forbidden for
 * one that speaks for another runtime than its token's. */
struct policy_decide {
    struct message head;
    struct buf text;           /* The body of POST /v1/decision. */
    char *namespace, *runtime; /* The token's. Both are NULL for the owner. */
};
extern const struct message_type policy_decide_type;
extern const struct wire_type policy_decide_wire;

struct policy_decided {
    struct message head;
    json_t *answer;
};
extern const struct message_type policy_decided_type;
