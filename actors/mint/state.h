/* What the mint's files share. A job gets the signing keys, then its runtime, then the dashboard's
 * keys, as far as it needs each; and is then decided without waiting. */
#pragma once

#include "actors/mint/mint.h"
#include "proto/jwt/jwt.h"
#include "runtime/base/list.h"

struct mint_job {
    struct list_node node;
    struct list *list; /* That it waits in. */
    struct mint *mint;
    struct mint_request *request;
    struct jwt jwt; /* Its token, read. */
    char *workspace;
};

struct keyring {
    const struct object *stored; /* What `keys` were read from. */
    struct jwt_keys keys;        /* The first signs. */
    char *version;               /* Of the Secret as last read, sound or not; NULL if none. */
    struct list waiting;         /* For a new key, which is made for the first of them. */
    bool making;
};

struct trust {
    struct jwt_keys keys;
    int64_t fresh_until_ms, tried_ms;
    struct list waiting, served; /* For the next fetch, and for the one under way. */
    bool fetching;
    struct actor_timer timer;
    struct web *web;
};

struct mint {
    struct actor *self;
    const struct mint_options *options;
    struct list jobs; /* Those that wait for the store. */
    size_t job_count;
    struct keyring keyring;
    struct trust trust;
};

/* mint.c */
void job_move(struct mint_job *job, struct list *list);
void job_fail(struct mint_job *job, const struct berth_error *err);
void job_has_keyring(struct mint_job *job);
void job_decide(struct mint_job *job);

/* keyring.c. Calls job_has_keyring or job_fail. Only MINT_IDENTIFY makes do with no key. */
void keyring_load(struct mint_job *job);
extern const struct message_type keyring_key_type;
void keyring_on_key(struct actor *self, void *message);

/* trust.c. Calls job_decide or job_fail. */
void trust_load(struct mint_job *job);
extern const struct message_type trust_file_type;
void trust_on_file(struct actor *self, void *message);
