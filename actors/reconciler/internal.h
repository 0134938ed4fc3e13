/* What the reconciler's own files share. */
#pragma once

#include "actors/agent/config.h"
#include "actors/reconciler/plane.h"
#include "actors/reconciler/review.h"
#include "runtime/base/map.h"

/* One stored object, and its actor. */
struct member {
    const struct object *object;
    struct actor_ref actor;
    bool seen; /* By this pass. */
    bool monitored;
    struct reviewed *reviewed;         /* Its actor's latest answer. */
    const struct agent_config *config; /* A runtime's latest. */
};

struct reconciler {
    const struct plane_links *links;
    json_t *built_ins;
    struct map members; /* By kind, namespace and name. */
    const struct class_set *classes;
    bool policy_monitored;

    size_t stage;       /* The next of `stages`; 0 between passes. */
    size_t outstanding; /* Answers that this stage waits for. */
    bool again;         /* Something changed since this pass began. */
    struct berth_error failure;
    unsigned failures;
    struct actor_timer pause;
    struct message *settlers, *next_settlers; /* Of this pass, and of the next. */
    size_t settler_count;
};

/* reconciler.c. A stage lasts until each of its asks has led to one pass_note_answer. */
void pass_ask(struct actor *self, struct actor_ref to, void *request, actor_reply_fn *done,
              void *context);
void pass_note_answer(struct actor *self, const struct berth_error *err);

/* members.c */
void members_watch(struct actor *self); /* Asks the store for word of any change to them. */
struct member *members_find(const struct reconciler *reconciler, enum kind kind,
                            const char *namespace, const char *name);
const struct actor_kind *member_actor_kind(enum kind kind); /* NULL if its objects need none. */
void member_free(struct member *member);
void stage_read(struct actor *self);
/* Puts back the built-in resources that are missing, and renews those that are outdated. */
void stage_built_ins(struct actor *self);
void stage_staff(struct actor *self); /* An actor for each object, and for no other. */

/* handing.c */
void stage_policies(struct actor *self);
void stage_classes(struct actor *self);
void stage_connections(struct actor *self);
void stage_registries(struct actor *self);
void stage_agents(struct actor *self);
void stage_pools(struct actor *self);
