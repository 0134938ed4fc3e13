/* What the claim actor's own files share. */
#pragma once

#include "actors/agent/request.h"
#include "actors/claim/claim.h"
#include "actors/content/content.h"
#include "runtime/base/list.h"

/* A request to another actor that is repeated until it is answered. */
struct errand {
    bool busy;
    unsigned failures;
};

/* Those that few claims ever need. */
struct claim_timers {
    struct actor_timer storing, tending; /* The errands' pauses. */
    struct actor_timer expiry;           /* Of the CA of the sandbox that was started last. */
};

struct claim_actor {
    struct claim claim;
    const struct plane_links *links;
    struct actor_ref agent;
    enum claim_origin origin;
    char *lineage;
    char *user; /* The last verified person to acquire it, for the audit log. */

    /* What its terms were read from. The class and launcher are NULL if they name a problem. */
    const struct agent_config *config;
    const struct sandbox_class *class;
    const struct launcher *launcher;
    struct conditions notes;

    struct errand storing;
    uint64_t writing_edits;
    bool maybe_created; /* An attempt to create it had no answer. */

    struct errand tending; /* To the content actor: a prepare or a sync. */
    int64_t size_limit;
    bool discarding, if_empty;
    bool works_elsewhere; /* The latest sandbox has a copy, which a sync must fetch first. */
    char *workspace;      /* Absolute, once it is prepared. */
    struct content_synced *synced; /* The latest sync's answer. */
    bool had_directory;
    bool sealed; /* Its directory is new, and has met no sandbox that could keep a way into it. */

    struct actor_ref pool; /* The class that it has asked for a warm sandbox... */
    char *offer;           /* ...and the one that it was offered, if any. */

    char *channel;
    struct actor_ref egress;  /* Of the sandbox that was started last, if it has Connections. */
    struct actor_ref courier; /* Of that one, if it has browser sessions. */
    struct list waiters;
    struct actor_timer timer;
    struct claim_timers *timers; /* By claim_timers. */
    bool slot_freed, gone;
};

/* claim.c */
struct claim_timers *claim_timers(struct actor *self);

/* effects.c */
struct claim_effects claim_take_in(struct actor *self, struct claim_event event);
void claim_carry_out(struct actor *self, const struct claim_effects *effects);
void claim_feed(struct actor *self, struct claim_event event); /* Both of those. */
void claim_audit(struct actor *self);                          /* Records its phase. */
void claim_leave(struct actor *self);

/* sandbox.c */
void claim_read_terms(struct claim_actor *actor);
bool claim_sandbox_lets_go(const struct claim_actor *actor); /* If it were started now. */
void claim_start_sandbox(struct actor *self);
void claim_stop_sandbox(struct actor *self, bool leaving);
void claim_fetch_logs(struct actor *self, const struct sandbox_request *request);
void claim_on_report(struct actor *self, void *message);

/* adopt.c */
/* Where the driver keeps its sandbox: under its lineage, or the name of the one that it adopted. */
const char *claim_place(const struct claim_actor *actor);
/* Returns whether it has asked for a warm sandbox, in which case tend_prepare is called again. */
bool adopt_ask(struct actor *self);
void adopt_amend(const struct claim_actor *actor, struct content_prepare *request);
void adopt_decline(struct actor *self);
char *adopt_home(const struct claim_actor *actor); /* For a `content_sync` that begins now. */

/* connect.c */
bool connect_is_wanted(const struct claim_spec *spec);
int connect_check_launcher(const struct claim_actor *actor, struct berth_error *err);
/* Fails if it has what only berth may give a claim, and somebody else may have written it. */
int connect_check_author(const struct claim_actor *actor, struct berth_error *err);
/* How long to wait, if at all, before creating it, so that it will pass that check. */
int64_t connect_creation_delay_ms(const struct claim_actor *actor);
/* For each start of a sandbox. Returns what its launcher is to be told, which may be NULL. */
struct sandbox_egress *connect_begin(struct actor *self);
void connect_end(struct actor *self);
void connect_update(struct actor *self);
/* The sandbox is ready at that channel; or with NULL, it is not. */
void connect_route(struct actor *self, const char *channel);
void connect_take_secrets(struct actor *self, const struct overrides *given);
/* As actor_reply, once its proxy is up to date and its browser sessions have arrived. */
void connect_reply(struct actor *self, struct reply_to to, void *answer);
void connect_report_refusals(struct actor *self, struct reply_to to);

/* names.c. In between, its lineage and the names in its record can be neither set nor freed. */
void names_pack(struct claim_actor *actor);
void names_free(struct claim_actor *actor);

/* persist.c */
void persist(struct actor *self); /* Makes the store agree with the claim. */

/* tend.c */
void tend_prepare(struct actor *self);
void tend_sync(struct actor *self, const struct claim_effects *effects);
/* Its launcher cannot fetch the work from a sandbox that is ending: that is a failed sync. */
void tend_note_stuck(struct actor *self, const struct berth_error *cause);

/* waiters.c */
void waiters_add(struct actor *self, const struct sandbox_request *request);
/* Answers those that can be answered. Returns the next deadline, or 0. */
int64_t waiters_settle(struct actor *self);
/* Refuses those whose verb is in `verbs`, a set of WAITERS_OF. */
void waiters_refuse(struct actor *self, unsigned verbs, const struct berth_error *err);
#define WAITERS_OF(verb) (1U << (verb))
#define WAITERS_ALL (~0U)
