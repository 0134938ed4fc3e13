/* One attempt of a sandbox_call: it goes to the agent, which passes it on to the claim. */
#pragma once

#include "actors/agent/call.h"
#include "runtime/link/wire.h"

#define AGENT_KIND "agent"

/* Refuses a request that another attempt may settle. Callers never see it. */
#define REASON_ASK_AGAIN "AskAgain"

/* How long an acquire waits, at least, for its handle's last claim to go. */
enum {
    REQUEST_REAPING_WAIT_MS = 5000
};

struct sandbox_request {
    struct message head;
    enum sandbox_verb verb;
    char *session, *handle;
    struct overrides overrides;
    struct mount mount; /* Only the agent gives it a directory. */
    struct person person;
    int64_t wait_ms;
    int64_t position; /* In the queue, as the agent passes it on. */
};
extern const struct message_type sandbox_request_type;
extern const struct wire_type sandbox_request_wire;

/* Refuses as UnknownClaim. */
void request_refuse_unknown(struct actor *self, struct reply_to to, const char *session,
                            const char *handle);
