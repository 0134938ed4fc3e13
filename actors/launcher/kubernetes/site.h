/* What the launcher's own files share.
 *
 * A site is one lineage in one namespace: what the cluster holds for it, and the sandbox that is
 * wanted there, if any. Whatever happens only wakes the site, which then compares the two and takes
 * one step. So it is all the same whether an object is new, drifted, or an earlier leader's. */
#pragma once

#include "actors/kube/mirror.h"
#include "actors/launcher/kubernetes/kubernetes.h"
#include "actors/launcher/kubernetes/volume.h"
#include "runtime/base/map.h"

enum part {
    PART_POLICY,
    PART_SERVICE,
    PART_DEPLOYMENT,
    PART_POD,
    PART_COUNT
};

struct fleet {
    struct actor *self;
    const struct kubernetes_settings *settings;
    const char *program_dir;
    char *tools; /* As in pod_files. */
    struct kube_client *client;
    struct feed {
        struct fleet *fleet;
        struct kube_mirror *mirror;
    } feeds[PART_COUNT];
    struct map sites; /* By NAMESPACE/LINEAGE. */
    struct map peers; /* The Services that classes open, by NAMESPACE/NAME. */
};

/* What is known of one start of a sandbox. */
struct stay {
    struct launcher_sandbox *sandbox; /* NULL while none is wanted. */
    struct kube_owner owner;
    json_t *secret;            /* The proxy's, as it was first found or made. */
    struct actor_timer expiry; /* Of the CA in it. */
    uint64_t inode;            /* Of its directory. */

    char *pod;   /* The uid of the one that is followed. */
    char *spent; /* The same, of one that is to be deleted. */
    int64_t deaths;
    char *told; /* The address that its claim was last given; NULL while it is not ready. */
    struct conditions notes;
    struct actor_timer patience; /* While it runs, a wait is not worth a write to the claim. */

    struct list log_reads;
    struct actor_timer inquiry_timer;
    struct kube_call *inquiry;
    unsigned inquiries;

    bool secret_is_there, files_are_there, log_is_kept;
    bool claim_is_there; /* As of just now. */
    bool built;          /* All its objects have been in place. */
    bool has_room;       /* In its pool, if it is warm. */
    bool adopting;       /* Some of its objects are still its class's. */
    bool was_ready, had_pod;
    bool renote;   /* `notes` have changed since its claim was given them. */
    bool hopeless; /* Its claim has been told so. */
};

struct site {
    struct fleet *fleet;
    const char *key;
    char *namespace, *lineage;
    struct map objects[PART_COUNT]; /* By name. */
    struct stay stay;
    bool ending;  /* All of it is to go. */
    bool vouched; /* It began as a warm sandbox, and a claim has recorded it. */
    bool tidy;    /* It has no files. */

    struct actor_timer timer;
    struct kube_call *call; /* One step at a time: this... */
    struct chore *chore;    /* ...or this. */
    json_t *subject;        /* What `call` is about. */
    unsigned setbacks;
    int64_t pause_until_ms;
};

/* site.c */
struct kube_path part_path(enum part part, const char *namespace, const char *name);
bool fleet_is_synced(const struct fleet *fleet);
struct site *site_find(struct fleet *fleet, const char *namespace, const char *lineage);
struct site *site_get(struct fleet *fleet, const char *namespace, const char *lineage);
void site_free(struct site *site);
bool site_is_empty(const struct site *site);
bool site_owns(const struct site *site, const json_t *object); /* It is the wanted sandbox's. */
/* The wanted sandbox's object for that component, or NULL. */
const json_t *site_object(const struct site *site, enum part part, const char *component);
void site_wake(struct site *site);
/* Holds the next step back, for longer each time. `why` may be NULL. */
void site_pause(struct site *site, const struct berth_error *why);
/* Tells the claim that its sandbox is not ready. A final cause stops all work but its removal. */
void site_report(struct site *site, const struct berth_error *cause);
void site_occupy(struct site *site, struct launcher_sandbox *sandbox);
void site_adopt(struct site *site);  /* Its sandbox has just become a claim's. */
void site_vacate(struct site *site); /* Reports the sandbox, if it has one, as ended. */

/* build.c. Takes the next step towards what is wanted. */
void site_build(struct site *site);

/* steps.c. Each starts a step. */
/* Unless the object is as wanted, which it returns. Takes `object`. */
bool step_ensure(struct site *site, json_t *object);
/* Unless nothing but the wanted sandbox's objects is left, which it returns. */
bool step_clear(struct site *site);
void step_delete(struct site *site, const json_t *object);
/* For others' steps: the call that `done` ends with step_end, which wakes the site. */
void step_call(struct site *site, const struct kube_request *request, kube_done_fn *done);
void step_end(struct site *site);
void step_read_claim(struct site *site, const char *name, kube_done_fn *done);
/* Gives up if the API server has refused for good, and otherwise pauses. */
void step_failed(struct site *site, const char *what, const struct berth_error *err);

/* strays.c */
bool site_may_be_stray(const struct site *site);
void step_vet(struct site *site); /* Finds it vouched for, or makes it end. */
/* For a warm sandbox: whether the cluster holds fewer for its pool than the class asks for. */
bool site_has_room(const struct site *site);

/* secret.c */
void step_secret(struct site *site);
void step_remove_secret(struct site *site);
char *site_secret_text(const struct site *site, const char *key); /* The caller frees it. */

/* chore.c */
void step_make_files(struct site *site);
void step_remove_files(struct site *site);
void chore_disown(struct chore *chore); /* NULL is fine. */

/* peers.c */
void peers_hold(struct site *site);
void peers_release(struct site *site);
/* The rules for the class's allowedServices; NULL until each has been looked up. Updates `notes`.
 */
json_t *peers_rules(struct site *site);

/* observe.c */
void site_observe(struct site *site);
/* The pod that stands for a component: a ready one if there is any. NULL if it has none. */
const json_t *site_pod(const struct site *site, const char *component);

/* logs.c */
void logs_read(struct site *site, struct reply_to to);
/* Keeps what a pod that never became ready has printed. Returns false if there is no such step. */
bool step_keep_log(struct site *site);
void logs_cancel(struct site *site);
