/* What the proxy's files share.
 *
 * Each event of a connection changes its state and fills its two outboxes, and then calls
 * client_settle, which alone writes those out, paces the streams and frees the connection. */
#pragma once

#include "actors/proxy/authority.h"
#include "actors/proxy/route.h"
#include "proto/egress/decide.h"
#include "proto/egress/frames.h"
#include "proto/egress/inflater.h"
#include "proto/egress/range.h"
#include "proto/redact/redactor.h"
#include "runtime/http/reader.h"
#include "runtime/io/listener.h"
#include "runtime/io/splice.h"

enum {
    DECISION_BATCH = 64
};

/* Decisions that wait to be sent together. */
struct gathering {
    struct proxy_decision *items[DECISION_BATCH];
    size_t count;
    struct actor_timer window;
    size_t recent; /* Decisions made since the window opened. */
    bool busy;     /* The one before it had many. */
};

struct proxy {
    struct actor *actor;
    const struct proxy_settings *settings;
    struct actor_ref listener; /* Gets the decisions. */
    struct listener *socket;   /* Accepts the sandbox's connections. */
    struct authority *authority;
    struct egress_bindings bindings;
    struct strlist retired;        /* Secrets that are no longer bound, oldest first. */
    const struct matcher *secrets; /* NULL while there has been none. */
    struct router router;
    struct list clients;
    size_t unheard; /* Decisions that the listener has not acknowledged. */
    struct gathering gathering;
};

#define CLIENT_ESTABLISHED "HTTP/1.1 200 Connection established\r\n\r\n"

/* In this order: all from CLOSING on are endings. */
enum client_phase {
    CLIENT_AWAITING,   /* The head of a request. */
    CLIENT_EXCHANGING, /* A request and its answer are under way. */
    CLIENT_GREETING,   /* A CONNECT is accepted, and its requests will be seen. */
    CLIENT_TUNNELLING, /* A CONNECT waits for its origin. */
    CLIENT_JOINING,    /* A tunnel or an upgrade is agreed. */
    CLIENT_JOINED,     /* The splice has both streams. */
    CLIENT_CLOSING,    /* It ends in good order, once its peer has had time to read. */
    CLIENT_BREAKING,   /* It ends as soon as it is written out, so that its peer sees a loss. */
    CLIENT_OVER,
};

/* One request, or one tunnel. */
struct exchange {
    const char *method;
    char *path, *connection;
    bool addressed; /* It has named the host itself. */
    bool credential, knows_secret;
    bool tunnel, legacy, upgrade, websocket;
    bool undecided; /* Allowed so far, but not yet on record. */
    bool request_chunked, request_done;
    bool reused; /* Its origin has answered before, and has sent nothing since. */
    bool answering, response_chunked;
    bool keep_client, keep_origin;
    struct egress_range range;
    struct inflater *inflater; /* While it is busy, no more of the answer is read. */
};

/* One connection from the sandbox, and the one to an origin that serves it. */
struct client {
    struct list_node node;
    struct proxy *proxy;
    enum client_phase phase;
    struct actor_timer timer;
    struct egress_host host; /* Of the exchange and the origin. Zero if it is unknown. */
    bool pinned;             /* A CONNECT has fixed the host. */
    struct exchange exchange;

    struct stream *stream;
    struct http_reader requests;
    struct buf to_client;
    bool withheld; /* It sent bytes that cannot be taken yet. */
    bool ended;

    struct route *route;
    struct stream *origin;
    struct http_reader responses;
    struct buf to_origin;
    struct redactor redactor;

    struct splice *splice;
    struct frames frames;
};

/* decisions.c */
void client_record(struct client *client, enum proxy_verdict verdict,
                   const struct berth_error *why);
void proxy_send_gathered(struct proxy *proxy);
bool proxy_is_ahead(const struct proxy *proxy); /* Of its listener. */

/* proxy.c */
void proxy_pace(struct proxy *proxy); /* Accepts connections while there is room for them. */

/* client.c */
void client_accept(struct proxy *proxy, int fd);
void client_free(struct client *client);
void client_settle(struct client *client);
/* Readies it for the next request. */
void client_await(struct client *client);
/* Records the error, tells the client if no answer has begun, and ends the connection. */
void client_stop(struct client *client, enum proxy_verdict verdict, const struct berth_error *why);

/* request.c */
void request_take(struct client *client, enum http_piece piece);
/* Cuts the connection unless the bindings still allow what it is doing. */
void request_review(struct client *client);

/* answer.c */
void answer_take(struct client *client, enum http_piece piece);
splice_filter_fn answer_take_upgraded;
void answer_inflate(struct client *client); /* One turn's worth, if the client has room. */
void answer_fail(struct client *client, const char *reason, const char *what);

/* origin.c */
void origin_open(struct client *client); /* Unless it is open. */
void origin_close(struct client *client);
void origin_proceed(struct client *client); /* With a busy inflater, and what waits behind it. */
