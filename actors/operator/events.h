/* Events on claims, for `kubectl describe`. Each waits a moment before it is sent, so that none
 * delays a sandbox, and a claim that comes and goes as it should within that time costs none. */
#pragma once

#include "actors/kube/client.h"
#include "proto/resource/object.h"
#include "runtime/actor/actor.h"
#include "runtime/base/map.h"

/* Embedded in an actor's state. */
struct events {
    struct actor *self;
    struct kube_client *client;
    const char *identity;
    struct map claims; /* By uid: the version that was last seen. */
    struct list waiting;
    struct actor_timer timer;
};

void events_open(struct events *events, struct actor *self, struct kube_cluster *cluster,
                 const char *identity);
void events_close(struct events *events);

/* The first version that it is shown of a claim is no news. */
void events_observe(struct events *events, const struct object *claim);
void events_forget(struct events *events, const struct object *claim);
