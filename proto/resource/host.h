/* A Host, typed. It owns its strings; those that are absent are NULL. crds/hosts.yaml says what
 * each member is. */
#pragma once

#include "proto/resource/object.h"

#define HOST_NAME_PREFIX "host-" /* The claim's lineage follows. */

struct host_sandbox {
    char *provider, *name, *id;
    bool doubtful;
};

struct host_record {
    char *namespace, *name, *runtime, *session, *handle;
    char *claim, *claim_uid, *workspace;
    int64_t size_limit, reconnect_s, generation;

    struct host_sandbox sandbox; /* Its name is NULL while there is none. */
    bool has_work, online;
    int64_t replace_ms, token_ends_ms;
    char *token_digest, *address;

    struct host_sandbox *leftovers;
    size_t leftover_count;
};

void host_record_decode(const struct object *object,
                        struct host_record *out); /* `out` is zeroed. */
json_t *host_record_encode(const struct host_record *record);
void host_record_free(struct host_record *record);

/* Makes its sandbox the first leftover, and revokes the token. */
void host_record_vacate(struct host_record *record);
void host_record_drop_leftover(struct host_record *record, const char *name);

char *host_token_digest(const char *token); /* The caller frees it. */
/* Whether that is the digest of its token, and the token is still good. */
bool host_record_admits(const struct host_record *record, const char *digest, int64_t now_ms);
/* Whether a last fetch that failed so is not to be tried again. Work is never given up for a fault
 * of this machine's. For the host's it is once the token has ended, so that one which never sends
 * it is not billed for ever. */
bool host_record_gives_work_up(const struct host_record *record, const struct berth_error *failure,
                               int64_t now_ms);
