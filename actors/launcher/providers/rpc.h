/* What the providers that speak gRPC have in common: unary and server-streaming calls. */
#pragma once

#include "actors/launcher/providers/grpc.h"
#include "actors/launcher/providers/provider.h"

enum {
    RPC_GRACE_S = 15, /* How much longer than its command a call may take. */
};

/* A service on a server. Its owner sets `call` and `service`, and calls rpc_close. */
struct rpc {
    struct provider_call *call;
    const char *service; /* With its package. */
    char *url;           /* https, or http for HTTP/2 without TLS. */
    char *server_name;   /* This and the next three are as in web_tls, and optional. */
    char *ca, *cert, *key;
    struct strlist metadata; /* Of every call: a name, its value, the next name... */
};

void rpc_add_metadata(struct rpc *rpc, const char *name, const char *value);
void rpc_close(struct rpc *rpc);

struct rpc_request {
    const char *method;
    struct buf message;
    int timeout_s;   /* 0 for the usual. */
    bool repeatable; /* As in provider_request. */
    bool streamed;   /* The answer is any number of messages, and not just one. */
    bool if_found;   /* NOT_FOUND is a success, with no message. */

    struct buf answer;
    struct protobuf reply; /* The one message; or a stream's body, for grpc_next_message. */
};

void rpc_request_free(struct rpc_request *request);
/* Sends `message`, and sets `reply`, in which every message is valid. An error quotes the server.
 * Reasons: those of provider_send, and BadAnswer. */
int rpc_send(const struct rpc *rpc, struct rpc_request *request, struct berth_error *err);

/* A string that must be there; `name` is for the error, BadAnswer. The caller frees it. */
char *rpc_need_text(struct protobuf message, uint32_t field, const char *name,
                    struct berth_error *err);
/* Adds a field's bytes to a command's output. */
void rpc_take_output(struct provider_result *result, struct protobuf message, uint32_t field);
/* The outcome of a command that wrote a file. */
int rpc_check_written(const struct provider_result *result, const char *path,
                      struct berth_error *err);
