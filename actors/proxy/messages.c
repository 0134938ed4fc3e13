#include "actors/proxy/proxy.h"

#include "runtime/base/fd.h"

static void listen_clear(struct message *message)
{
    fd_close(&((struct proxy_listen *)message)->fd);
}

static void certify_clear(struct message *message)
{
    proxy_identity_free(&((struct proxy_certify *)message)->identity);
}

static void bind_clear(struct message *message)
{
    egress_bindings_free(&((struct proxy_bind *)message)->bindings);
}

static void decision_clear(struct message *message)
{
    struct proxy_decision *decision = (struct proxy_decision *)message;
    mem_free(&decision->host);
    mem_free(&decision->method);
    mem_free(&decision->path);
    mem_free(&decision->connection);
    berth_error_clear(&decision->why);
}

const struct message_type proxy_listen_type = {
    .name = "proxy_listen",
    .size = sizeof(struct proxy_listen),
    .clear = listen_clear,
};

const struct message_type proxy_certify_type = {
    .name = "proxy_certify",
    .size = sizeof(struct proxy_certify),
    .clear = certify_clear,
};

const struct message_type proxy_bind_type = {
    .name = "proxy_bind",
    .size = sizeof(struct proxy_bind),
    .clear = bind_clear,
};

const struct message_type proxy_decision_type = {
    .name = "proxy_decision",
    .size = sizeof(struct proxy_decision),
    .clear = decision_clear,
    .urgent = true,
};
