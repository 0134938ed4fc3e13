/* The inside of the server, shared by its three files: server.c keeps the connections,
 * connection.c reads requests from one, and respond.c writes the answers. */
#pragma once

#include "runtime/base/list.h"
#include "runtime/http/reader.h"
#include "runtime/http/server.h"

struct http_server {
    uv_loop_t *loop;
    struct http_server_options options;
    struct listener *listener;
    struct list connections;
    struct list refused; /* Past the limit, and kept only until they have been told so. */
    size_t gathered;     /* Bytes of the bodies that have not ended. */
};

enum connection_phase {
    CONNECTION_IDLE,    /* Waiting for a head. */
    CONNECTION_BUSY,    /* The owner has a request. */
    CONNECTION_CLOSING, /* Writing its last answer, and reading on so that no reset loses that. */
    CONNECTION_CLOSED,
};

enum body_phase {
    BODY_UNASKED,
    BODY_READING,
    BODY_PAUSED,
    BODY_READ
};

/* One request and its answer. */
struct exchange {
    const struct http_request_events *events;
    void *user;
    enum body_phase body;
    size_t body_limit, body_read;
    size_t gathered; /* Its part of the server's. */

    struct buf headers; /* Of the answer. */
    bool bad_header;
    bool begun; /* The answer's head has been written. */
    bool muted; /* Its body is not to be sent. */
    bool chunked;
    bool last;    /* The connection closes after it. */
    int64_t owed; /* What is left of a declared length. */
};

struct connection {
    struct http_request request;
    struct exchange exchange;
    struct http_server *server;
    struct list *list; /* The one that holds `node`, in the order of `listed_ms`. */
    struct list_node node;
    uint64_t listed_ms; /* When it opened, or its latest request began or ended. */
    enum connection_phase phase;
    struct stream *stream;
    struct http_reader reader;
    struct buf input;
    size_t parsed; /* Of `input`. */
    uv_timer_t timer;
    uint64_t deadline_ms; /* 0 while it is the owner that is awaited. */
    size_t queued;        /* When the deadline was set. */
    bool head_begun, peer_ended, pumping;
};

static inline struct connection *connection_of(const struct http_request *request)
{
    return CONTAINER_OF(request, struct connection, request);
}

/* Takes `fd`, and adds it to the server's connections unless it cannot be polled. */
void connection_open(struct http_server *server, int fd);
/* Moves it to the end of that list. */
void connection_enlist(struct connection *connection, struct list *list);
/* The owner is not told. */
void connection_close(struct connection *connection);
/* Answers with an error, if no answer has begun, and closes; an owner's request is `gone`. */
void connection_refuse(struct connection *connection, int status, const struct berth_error *err);
/* The answer is whole: goes on to the next request, or closes. */
void connection_finish(struct connection *connection);

/* Writes a whole error answer, without ending the exchange. */
void respond_write_error(struct connection *connection, int status, const char *reason,
                         const char *message);
