#include "runtime/link/gate.h"

#include <fcntl.h>
#include <nng/supplemental/tls/tls.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>

#include "runtime/base/fd.h"
#include "runtime/base/text.h"
#include "runtime/io/tls.h"
#include "runtime/link/bridge.h"

enum {
    PEM_LIMIT = 1 << 20
};

struct gate {
    struct bridge bridge;
    nng_stream_listener *listener; /* One of these two. */
    nng_stream_dialer *dialer;
    char *url;           /* As nng is given it. */
    nng_tls_config *tls; /* NULL for ipc. */
    int dir;             /* Through which a long ipc path is reached, or -1. */
    link_gate_fn *done;  /* NULL until it is attached. */
    void *user;
};

static int use_ipc(struct gate *gate, const char *url, struct berth_error *err)
{
    const char *path = url + strlen(LINK_IPC_SCHEME);
    const char *name = strrchr(path, '/');
    if (strlen(path) < sizeof((struct sockaddr_un){0}.sun_path) || name == NULL) {
        gate->url = mem_strdup(url);
        return 0;
    }
    AUTO(mem_free) char *parent = mem_strndup(path, (size_t)(name - path) + 1);
    gate->dir = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (gate->dir < 0)
        return berth_fail_errno(err, BERTH_REASON_UNREACHABLE, "open its directory");
    gate->url = mem_format(LINK_IPC_SCHEME "/proc/self/fd/%d%s", gate->dir, name);
    return 0;
}

static int read_pem(const char *path, struct buf *out, struct berth_error *err)
{
    if (path == NULL)
        return berth_fail(err, BERTH_REASON_TLS,
                          "TLS needs a certificate, its key and a certificate authority");
    if (fd_read_file(AT_FDCWD, path, PEM_LIMIT, out) < 0)
        return berth_fail_errno(err, BERTH_REASON_TLS, "read %s", path);
    return 0;
}

static int load_certificates(nng_tls_config *config, const struct link_tls *files,
                             struct berth_error *err)
{
    AUTO(buf_free) struct buf ca = {0};
    AUTO(buf_free) struct buf cert = {0};
    AUTO(buf_free) struct buf key = {0};
    if (read_pem(files->ca_file, &ca, err) < 0 || read_pem(files->cert_file, &cert, err) < 0 ||
        read_pem(files->key_file, &key, err) < 0)
        return -1;
    if (nng_tls_config_ca_chain(config, buf_text(&ca), NULL) != 0)
        return berth_fail(err, BERTH_REASON_TLS, "%s is not PEM certificates", files->ca_file);
    if (nng_tls_config_own_cert(config, buf_text(&cert), buf_text(&key), NULL) != 0)
        return berth_fail(err, BERTH_REASON_TLS,
                          "%s and %s are not a PEM certificate and an unencrypted key",
                          files->cert_file, files->key_file);
    return 0;
}

static int check(int status, struct berth_error *err)
{
    return status == 0 ? 0 : berth_fail(err, BERTH_REASON_UNREACHABLE, "%s", nng_strerror(status));
}

static int expect_server(nng_tls_config *config, const struct link_options *options,
                         struct berth_error *err)
{
    nng_url *url;
    if (check(nng_url_parse(&url, options->url), err) < 0)
        return -1;
    const char *name = options->tls.server_name;
    int status = nng_tls_config_server_name(config, name != NULL ? name : url->u_hostname);
    nng_url_free(url);
    return check(status, err);
}

static int use_tls(struct gate *gate, const struct link_options *options, nng_tls_mode mode,
                   struct berth_error *err)
{
    gate->url = mem_strdup(options->url);
    if (check(nng_tls_config_alloc(&gate->tls, mode), err) < 0 ||
        check(nng_tls_config_auth_mode(gate->tls, NNG_TLS_AUTH_MODE_REQUIRED), err) < 0 ||
        load_certificates(gate->tls, &options->tls, err) < 0)
        return -1;
    return mode == NNG_TLS_MODE_CLIENT ? expect_server(gate->tls, options, err) : 0;
}

static int use_url(struct gate *gate, const struct link_options *options, nng_tls_mode mode,
                   struct berth_error *err)
{
    gate->dir = -1;
    if (text_starts_with(options->url, LINK_IPC_SCHEME))
        return use_ipc(gate, options->url, err);
    if (text_starts_with(options->url, LINK_TLS_SCHEME))
        return use_tls(gate, options, mode, err);
    return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                      "a link's URL is " LINK_IPC_SCHEME "PATH or " LINK_TLS_SCHEME "HOST:PORT");
}

static int start_listener(struct gate *gate, uint16_t *port)
{
    int status = nng_stream_listener_alloc(&gate->listener, gate->url);
    if (status == 0 && gate->tls != NULL)
        status = nng_stream_listener_set_ptr(gate->listener, NNG_OPT_TLS_CONFIG, gate->tls);
    else if (status == 0)
        status = nng_stream_listener_set_int(gate->listener, NNG_OPT_IPC_PERMISSIONS, 0600);
    if (status == 0 && gate->tls != NULL)
        status = nng_stream_listener_set_bool(gate->listener, NNG_OPT_TCP_NODELAY, true);
    if (status == 0)
        status = nng_stream_listener_listen(gate->listener);

    int bound = 0;
    if (status == 0 && gate->tls != NULL)
        status = nng_stream_listener_get_int(gate->listener, NNG_OPT_TCP_BOUND_PORT, &bound);
    if (port != NULL)
        *port = (uint16_t)bound;
    return status;
}

static int make_dialer(struct gate *gate)
{
    int status = nng_stream_dialer_alloc(&gate->dialer, gate->url);
    if (status == 0 && gate->tls != NULL)
        status = nng_stream_dialer_set_ptr(gate->dialer, NNG_OPT_TLS_CONFIG, gate->tls);
    if (status == 0 && gate->tls != NULL)
        status = nng_stream_dialer_set_bool(gate->dialer, NNG_OPT_TCP_NODELAY, true);
    return status;
}

struct gate *link_gate_listen(const struct link_options *options, uint16_t *port,
                              struct berth_error *err)
{
    struct gate *gate = mem_zalloc(sizeof *gate);
    if (use_url(gate, options, NNG_TLS_MODE_SERVER, err) == 0 &&
        check(start_listener(gate, port), err) == 0)
        return gate;
    berth_fail_context(err, "listen on %s", options->url);
    link_gate_close(gate);
    return NULL;
}

struct gate *link_gate_dial(const struct link_options *options, struct berth_error *err)
{
    struct gate *gate = mem_zalloc(sizeof *gate);
    if (use_url(gate, options, NNG_TLS_MODE_CLIENT, err) == 0 && check(make_dialer(gate), err) == 0)
        return gate;
    berth_fail_context(err, "dial %s", options->url);
    link_gate_close(gate);
    return NULL;
}

bool link_gate_is_tls(const struct gate *gate)
{
    return gate->tls != NULL;
}

static void on_connection(struct bridge *bridge)
{
    const struct gate *gate = CONTAINER_OF(bridge, struct gate, bridge);
    int status = nng_aio_result(bridge->in.aio);
    if (status == 0)
        gate->done(gate->user, nng_aio_get_output(bridge->in.aio, 0), NULL);
    else
        gate->done(gate->user, NULL, nng_strerror(status));
}

void link_gate_attach(struct gate *gate, uv_loop_t *loop, link_gate_fn *done, void *user)
{
    gate->done = done;
    gate->user = user;
    bridge_open(&gate->bridge, loop, on_connection, NULL);
}

void link_gate_next(struct gate *gate)
{
    if (gate->listener != NULL)
        nng_stream_listener_accept(gate->listener, gate->bridge.in.aio);
    else
        nng_stream_dialer_dial(gate->dialer, gate->bridge.in.aio);
}

static void release(struct bridge *bridge)
{
    struct gate *gate = CONTAINER_OF(bridge, struct gate, bridge);
    if (bridge->in.over && nng_aio_result(bridge->in.aio) == 0) /* It came too late. */
        nng_stream_free(nng_aio_get_output(bridge->in.aio, 0));
    nng_stream_listener_free(gate->listener);
    nng_stream_dialer_free(gate->dialer);
    if (gate->tls != NULL)
        nng_tls_config_free(gate->tls);
    fd_close(&gate->dir);
    free(gate->url);
}

void link_gate_close(struct gate *gate)
{
    if (gate->done == NULL) {
        release(&gate->bridge);
        free(gate);
        return;
    }
    if (gate->listener != NULL)
        nng_stream_listener_close(gate->listener);
    else
        nng_stream_dialer_close(gate->dialer);
    bridge_close(&gate->bridge, release);
}
