/* A copy of some of a cluster's objects, kept fresh by listing and watching. It outlives 410,
 * silence, 429 and the API server's restart; after each it reports just what differs.
 * See runtime/io/stream.h for the rules.
 *
 * Its objects have apiVersion and kind, and no managedFields. Nobody changes them; one lasts until
 * the loop's next turn or the next kube_mirror_note, unless a reference to it is taken. */
#pragma once

#include "actors/kube/client.h"

struct kube_mirror;

/* Everything here is copied. */
struct kube_selection {
    const char *api_version, *plural;
    const char *namespace; /* NULL: all. */
    const char *labels;    /* A label selector, not encoded; or NULL. */
    const char *fields;    /* A field selector, likewise. */
};

/* All are optional. */
struct kube_mirror_events {
    /* The mirror already holds `now`. `was` is NULL for a new object and `now` for one that is
     * gone; an object that another of its name replaced is reported as both in turn. */
    void (*changed)(void *user, const json_t *was, const json_t *now);
    /* A list has been taken in, the first or a later one. */
    void (*synced)(void *user);
    /* It cannot list or watch, and keeps trying. Called once for each spell of one reason. */
    void (*troubled)(void *user, const struct berth_error *err);
};

struct kube_mirror *kube_mirror_open(struct kube_client *client,
                                     const struct kube_selection *selection,
                                     const struct kube_mirror_events *events, void *user);
void kube_mirror_close(struct kube_mirror *mirror);

/* Lists again now; `synced` or `troubled` follows. */
void kube_mirror_refresh(struct kube_mirror *mirror);

/* Until it is, an object's absence means nothing. */
bool kube_mirror_is_synced(const struct kube_mirror *mirror);
/* NULL if it has none. `namespace` is NULL or "" for a kind that has none. */
const json_t *kube_mirror_get(const struct kube_mirror *mirror, const char *namespace,
                              const char *name);
/* `visit` changes nothing in the mirror. */
void kube_mirror_each(const struct kube_mirror *mirror,
                      void (*visit)(void *context, const json_t *object), void *context);

/* Reading one's own writes. Each takes in what a call has just shown, unless the mirror knows
 * something later, and no late event undoes it. Unlike all else, they call `changed` at once. */
void kube_mirror_note(struct kube_mirror *mirror, json_t *object); /* The caller keeps its own. */
void kube_mirror_note_gone(struct kube_mirror *mirror, const char *namespace, const char *name,
                           const char *uid);
