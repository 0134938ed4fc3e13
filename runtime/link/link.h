/* Links: actors across processes.
 *
 * One process listens and others dial. Once connected the two are alike. Each reaches the
 * other's actors by name, with the connection as the `via` of runtime/actor/post.h, or by the
 * addresses that it gets inside messages. Such an address is a stand-in, with which actor_send,
 * actor_ask and actor_monitor work as they do for any actor:
 *
 * - Messages and answers cross in the order in which they were sent, once or not at all.
 * - A connection that cannot keep up is a full mailbox, and its senders are told so. A request that
 *   finds the far mailbox full is refused as Overloaded. Any other message waits there for room,
 *   ahead of all that follows it, and ends the connection if it waits past `patience_ms`.
 * - A message that cannot cross (the role does not receive it, or it is too large) is refused if it
 *   is a request, and otherwise logged and dropped.
 * - A connection has one stand-in for each far actor, which ends when that actor does. Askers need
 *   none. When the connection ends, so do its stand-ins, and its open asks are refused as Gone.
 *   The next connection has new ones: its owner begins again at the next `link_up`.
 *
 * Traffic that is malformed, too large or outside the peer's role ends that one connection, and
 * both sides log why.
 *
 * nng's first use starts its threads, and it aborts if it is then used in a forked child: keep
 * links out of short-lived commands, and exec after a fork. A simulated system has no links. */
#pragma once

#include "runtime/actor/system.h"
#include "runtime/link/wire.h"

#define LINK_KIND "link" /* Of a connection. */
#define LINK_IPC_SCHEME "ipc://"
#define LINK_TLS_SCHEME "tls+tcp://"

enum {
    LINK_SIZE_LIMIT = 32 << 20,
    LINK_GREETING_LIMIT = 16 << 10, /* All that a listener takes before it has accepted a token. */
    LINK_QUEUE_LIMIT = 4 << 20,
    LINK_STAND_IN_LIMIT = 1 << 18,
    LINK_CONNECTION_LIMIT = 1024,
    LINK_PATIENCE_MS = 20 * 1000,
    LINK_ASK_LIMIT = 16384,           /* Open asks each way; more are refused as Overloaded. */
    LINK_ANSWER_MS = 2 * 3600 * 1000, /* An ask ends as Timeout by then, whatever its own limit. */
};

/* What a peer may do. It can address only the actors that it may name, or is told of. */
struct link_role {
    char *name;           /* For the log and the owner. Never NULL. */
    struct strlist finds; /* Each is KIND/NAME, or KIND for all of that kind. */
    /* The types that it may send, and be sent; their answers need no mention. Each list ends with
     * NULL, may be NULL, and outlives the link. */
    const struct wire_type *const *sends;
    const struct wire_type *const *receives;
};

void link_role_free(struct link_role *role);

/* PEM files, read once. Each side demands a certificate that its `ca_file` vouches for. */
struct link_tls {
    const char *ca_file, *cert_file, *key_file;
    /* For a dialer: the DNS name in the listener's certificate, if it is not the URL's host. An IP
     * address in a certificate is never matched. */
    const char *server_name;
};

/* Nothing here need outlast the call that takes it. A limit of 0 means the one above. */
struct link_options {
    /* ipc://PATH, whose directory exists and whose socket gets mode 0600; or tls+tcp://HOST:PORT */
    const char *url;
    struct link_tls tls;
    struct actor_ref owner; /* Is sent a `link_up` for each connection. May be nobody. */
    enum actor_placement placement;

    uint32_t size_limit;     /* Bytes of a message that arrives; LINK_GREETING_LIMIT at least. */
    uint32_t queue_limit;    /* Bytes behind the write in progress, at which it is full. */
    uint32_t stand_in_limit; /* For one connection. */
    /* At this many, a newcomer takes the place of the oldest that has not greeted, or is closed. */
    uint32_t connection_limit;
    /* How long a peer may take to greet. Over TLS, also how long it may be silent: each side
     * speaks four times in its own patience, so give both the same. */
    uint32_t patience_ms;
};

/* Decides what a token is good for: fills the zeroed `role`, which the link frees, or fails with an
 * error that is logged and told to the dialer. It runs on an actor's thread, so it must not block;
 * and it should compare secrets in constant time. */
typedef int link_admit_fn(void *context, const char *token, struct link_role *role,
                          struct berth_error *err);

/* Each of these starts an actor, which ends its connections when it is stopped, and returns its
 * address, or the zero address on failure. They read files, so are not for an actor's thread. */

/* `port`, unless it is NULL, gets the TCP port, which the URL may have left to chance with 0. */
struct actor_ref link_listen(struct actor_system *system, const struct link_options *options,
                             link_admit_fn *admit, void *context, uint16_t *port,
                             struct berth_error *err);
/* Keeps one connection up, dialing again with back-off. `role`, which it copies, is the
 * listener's. Whoever is at the URL sees the token, so an ipc directory must be a private one. */
struct actor_ref link_dial(struct actor_system *system, const struct link_options *options,
                           const char *token, const struct link_role *role,
                           struct berth_error *err);

struct link_up {
    struct message head;
    /* Monitor it to learn of its end; stop it to end it, as when its token is revoked. */
    struct actor_ref connection;
    char *role; /* The peer's. */
};
extern const struct message_type link_up_type;

/* To a dialer's owner, as a connection ends. The cause is Gone if nobody gave one. */
struct link_ended {
    struct message head;
    bool was_up;
    struct berth_error cause;
};
extern const struct message_type link_ended_type;

/* To a connection: ends it, and tells the log and the peer why. */
void *link_hang_up(const struct berth_error *cause);
