/* berth forward */
#include <stdlib.h>
#include <string.h>

#include "runtime/base/fd.h"
#include "runtime/io/listener.h"
#include "runtime/io/splice.h"
#include "tools/berth/channel/link.h"
#include "tools/berth/channel/renewal.h"
#include "tools/berth/commands.h"
#include "tools/berth/output.h"
#include "tools/berth/target.h"

struct forward {
    uv_loop_t loop;
    const struct client *client;
    const struct sandbox_key *key;
    uint16_t port;
    struct listener *listener;
    struct link *link;
    int64_t idle_timeout_ms;
    struct renewal renewal; /* Each connection holds it. */
    struct berth_error *err;
};

struct tunnel {
    struct forward *forward;
    struct stream *local;
    bool may_retry;
};

/* Blocks, so it is called only while no other connection is open. */
static int find_sandbox(struct forward *forward)
{
    /* An acquire alone would start a new sandbox for a session that has none. */
    AUTO(claim_grant_free) struct claim_grant grant = {0};
    if (client_renew(forward->client, forward->key, forward->err) < 0 ||
        client_acquire(forward->client, forward->key, NULL, &grant, forward->err) < 0)
        return -1;
    uv_update_time(&forward->loop);
    forward->idle_timeout_ms = grant.idle_timeout_ms;
    link_close(forward->link);
    forward->link = link_new(&forward->loop, forward->client, &grant, forward->err);
    return forward->link != NULL ? 0 : -1;
}

/* With no connection open, this lets the loop end. */
static void stop(struct forward *forward)
{
    listener_close(mem_take(&forward->listener));
}

static void on_tunnel_done(void *user, UNUSED const struct berth_error *err)
{
    struct tunnel *tunnel = user;
    renewal_drop(&tunnel->forward->renewal);
    stream_close(tunnel->local);
    free(tunnel);
}

static dial_done on_answered;

static void request_port(struct tunnel *tunnel)
{
    const struct forward *forward = tunnel->forward;
    link_request(forward->link, &(struct channel_frame){CHANNEL_CONNECT, .number = forward->port},
                 on_answered, tunnel);
}

static void on_answered(void *user, struct stream *remote, const struct berth_error *err)
{
    struct tunnel *tunnel = user;
    struct forward *forward = tunnel->forward;
    if (remote != NULL) {
        splice_start(mem_take(&tunnel->local), remote, on_tunnel_done, tunnel);
        return;
    }

    /* The sandbox may have been started again, or released. */
    bool look_again = berth_error_is(err, BERTH_REASON_UNREACHABLE) && tunnel->may_retry &&
                      forward->renewal.users == 1;
    tunnel->may_retry = false;
    if (look_again && find_sandbox(forward) == 0) {
        request_port(tunnel);
        return;
    }
    if (look_again)
        stop(forward);
    else
        output_error(err);
    on_tunnel_done(tunnel, NULL);
}

static void on_accepted(void *user, int fd)
{
    struct forward *forward = user;
    struct stream *local = stream_open(&forward->loop, fd);
    if (local == NULL)
        return;
    if (!renewal_is_active(&forward->renewal) && find_sandbox(forward) < 0) {
        stream_close(local);
        stop(forward);
        return;
    }
    struct tunnel *tunnel = mem_zalloc(sizeof *tunnel);
    *tunnel = (struct tunnel){.forward = forward, .local = local, .may_retry = true};
    renewal_hold(&forward->renewal, forward->idle_timeout_ms);
    request_port(tunnel);
}

static int start(struct forward *forward, uint16_t local_port, struct berth_error *err)
{
    if (find_sandbox(forward) < 0)
        return -1;
    AUTO(fd_close)
    int fd = socket_listen(&(struct endpoint){.host = "127.0.0.1", .port = local_port}, err);
    if (fd < 0)
        return berth_fail_context(err, "choose another local port, or 0:%u for any free one",
                                  forward->port);
    AUTO(endpoint_free) struct endpoint bound = {0};
    if (socket_local_endpoint(fd, &bound, err) < 0)
        return -1;
    output_line("127.0.0.1:%u -> %u", bound.port, forward->port);
    if (output_flush(err) < 0)
        return -1;
    forward->listener = listener_start(&forward->loop, fd_take(&fd), on_accepted, forward);
    return forward->listener != NULL ? 0 : berth_fail(err, BERTH_REASON_INTERNAL, "cannot listen");
}

static bool parse_port(const char *text, size_t length, uint16_t *port)
{
    unsigned long number = strtoul(text, NULL, 10);
    *port = (uint16_t)number;
    return length > 0 && strspn(text, "0123456789") == length && number <= UINT16_MAX;
}

static int parse_ports(const char *text, uint16_t *local, uint16_t *inside, struct berth_error *err)
{
    const char *colon = strchr(text, ':');
    const char *last = colon != NULL ? colon + 1 : text;
    if (parse_port(text, strcspn(text, ":"), local) && parse_port(last, strlen(last), inside) &&
        *inside != 0)
        return 0;
    return berth_fail(err, BERTH_REASON_USAGE,
                      "\"%s\" is not PORT or LOCAL:PORT, with ports from 1 to 65535", text);
}

/* Returns only on failure: a signal is what ends it. */
static int run(const struct args *args, struct berth_error *err)
{
    AUTO(target_free) struct target target = {0};
    AUTO(client_close) struct client client = {0};
    struct forward forward = {.client = &client, .key = &target.key, .err = err};
    uint16_t local_port;
    if (parse_ports(args->operands.items[0], &local_port, &forward.port, err) < 0 ||
        target_parse_existing(args, &target, err) < 0 || client_open(&client, err) < 0 ||
        target_resolve(&target, &client, err) < 0)
        return -1;

    int failure = uv_loop_init(&forward.loop);
    if (failure < 0)
        return berth_fail(err, BERTH_REASON_INTERNAL, "cannot start: %s", uv_strerror(failure));
    renewal_init(&forward.renewal, &forward.loop, &client, &target.key);
    if (start(&forward, local_port, err) == 0)
        uv_run(&forward.loop, UV_RUN_DEFAULT);

    link_close(forward.link);
    renewal_close(&forward.renewal);
    uv_run(&forward.loop, UV_RUN_DEFAULT);
    uv_loop_close(&forward.loop);
    return -1;
}

const struct command forward_command = {
    .name = "forward",
    .summary = "Reach a server inside a sandbox from this machine",
    .synopsis = "--session S [FLAGS] [LOCAL:]PORT",
    .description =
        "Listens on 127.0.0.1:LOCAL until it is interrupted, and carries each connection\n"
        "to PORT of the sandbox's own loopback. LOCAL defaults to PORT; 0 picks a free\n"
        "one. The sandbox is not reaped while a connection is open.\n",
    .examples = "berth forward --session web 8000\n"
                "berth forward --session web 0:8000\n",
    .flags = (const struct flag *const[]){TARGET_SESSION_FLAGS, &handle_flag, NULL},
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
