/* The proxy: one actor for each claim, and that sandbox's only way out.
 *
 * It tunnels HTTPS to the bound hosts. Where a binding has rules or a credential it ends TLS
 * itself, checks each request, adds the credential and redacts the answers; plain HTTP gets the
 * same. A refusal is an HTTP error with `berth: REASON: MESSAGE` as its body and the reason in a
 * Berth-Refusal header, and ends that connection.
 *
 * It has no store, and begins by allowing nothing. All that concerns the claim comes in the
 * requests below, which hold only plain data and one descriptor; send them again after a restart,
 * `proxy_listen` last. Each is acknowledged once it is in force, or refused with nothing changed.
 *
 * Redaction keeps lengths, so Content-Length stays true. It covers every secret that is bound and
 * the last few that were, in heads and bodies, through gzip, and across the ends of byte ranges and
 * of WebSocket fragments. It cannot see a secret that an origin otherwise splits between answers or
 * messages, or, after an upgrade to any other protocol, between two reads. Trailers are dropped.
 * Only HTTP/1 is spoken where TLS is ended. */
#pragma once

#include "actors/proxy/identity.h"
#include "actors/proxy/resolver.h"
#include "proto/egress/binding.h"
#include "proto/egress/guard.h"
#include "runtime/actor/actor.h"
#include "runtime/base/endpoint.h"
#include "runtime/io/tls.h"

enum {
    PROXY_CONNECTION_LIMIT = 128
};

/* What the administrator sets. Immutable, so that all of a process's proxies share one. */
struct proxy_settings {
    const struct tls *origins; /* From tls_client_new: whom to trust. */
    struct egress_guard guard;
    const struct resolver *resolver; /* &system_resolver, but for tests. */
    /* Optional: an HTTP proxy through which everything leaves. It is asked for hosts by name, so
     * the address that it picks is its own affair. A name is refused if it leads to any guarded
     * address here, and passed on if it is unknown here. */
    const struct endpoint *upstream;
    const char *upstream_authorization; /* Optional: the value of its Proxy-Authorization. */
    /* Of one sandbox; further ones wait in the backlog. Each holds about 2 MiB at the very most.
     * 0 means PROXY_CONNECTION_LIMIT. */
    size_t connection_limit;
};

/* The actor's `args`. */
struct proxy_args {
    const struct proxy_settings *settings;
    struct actor_ref listener; /* Gets each `proxy_decision`. */
};

extern const struct actor_kind proxy_kind;

/* Accepts from this socket, in place of any other. Open connections go on. Untrusted code must
 * hold no copy of it: copies share their flags, so it could make the proxy's thread block. */
struct proxy_listen {
    struct message head;
    int fd; /* The message's own, so never leave it unset. */
};
extern const struct message_type proxy_listen_type;

/* Signs with this CA from now on. Without a valid one, a host that needs TLS ended is refused. */
struct proxy_certify {
    struct message head;
    struct proxy_identity identity;
};
extern const struct message_type proxy_certify_type;

/* Replaces all bindings and their secrets at once, so that no secret meets another's hosts. Any
 * tunnel, upgraded connection or unfinished request that they would not allow as it is, is cut. */
struct proxy_bind {
    struct message head;
    struct egress_bindings bindings;
};
extern const struct message_type proxy_bind_type;

enum proxy_verdict {
    PROXY_ALLOWED, /* A tunnel is open, or a request is on its way. */
    PROXY_REFUSED, /* By the bindings or the guard, or as malformed. Nothing further was sent. */
    PROXY_FAILED,  /* Nothing forbade it, but it did not work. This may follow an ALLOWED. */
    PROXY_CUT,     /* It was allowed, and the bindings have changed. */
};

/* One for each tunnel, each request that the proxy sees, and each failure. It holds no secret and
 * no query, but the sandbox chose its text: make it printable before showing it.
 *
 * None is dropped. The listener calls actor_reply(self, head.reply_to, NULL) for each; a proxy
 * that is a few hundred ahead of those replies takes no new request until they come. */
struct proxy_decision {
    struct message head;
    struct actor_ref proxy;
    int64_t time_ms;
    enum proxy_verdict verdict;
    /* Each is NULL where it is not known or does not apply. */
    char *host; /* As the pattern that would allow it. */
    char *method, *path;
    char *connection;
    bool credential;        /* The request carries that Connection's secret. */
    struct berth_error why; /* Unless it is allowed. Reasons are in proto/egress/reasons.h. */
};
extern const struct message_type proxy_decision_type;
