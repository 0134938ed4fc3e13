/* berth-service proxy-pod: the proxy of one claim, as the operator runs it. */
#include <fcntl.h>
#include <sys/prctl.h>

#include "actors/service/pass.h"
#include "actors/service/uplink.h"
#include "actors/station/station.h"
#include "proto/kube/network.h"
#include "proto/kube/proxy.h"
#include "runtime/base/fd.h"
#include "runtime/io/socket.h"
#include "tools/berth/join.h"
#include "tools/service/commands.h"
#include "tools/service/signals.h"

#define KEY(name) KUBE_PROXY_KEYS "/" name

enum {
    PEM_LIMIT = 64 << 10
};

const struct command proxy_pod_command = {
    .name = "proxy-pod",
    .summary = "Run the proxy of one claim, in a pod that the operator made",
    .flags = (const struct flag *const[]){&join_flag, &link_name_flag, NULL},
};

static int read_pem(const char *path, char **out, struct berth_error *err)
{
    AUTO(buf_free) struct buf text = {0};
    if (fd_read_file(AT_FDCWD, path, PEM_LIMIT, &text) < 0)
        return berth_fail_errno(err, BERTH_REASON_BAD_REQUEST, "cannot read %s", path);
    *out = buf_take(&text);
    return 0;
}

static int start_station(struct actor_system *system, struct berth_error *err)
{
    AUTO(proxy_identity_free) struct proxy_identity identity = {0};
    if (read_pem(KEY(KUBE_PROXY_CERTIFICATE), &identity.certificate, err) < 0 ||
        read_pem(KEY(KUBE_PROXY_KEY), &identity.key, err) < 0)
        return -1;
    int fd = socket_listen(&(struct endpoint){.port = KUBE_PROXY_PORT}, err);
    if (fd < 0)
        return -1;
    station_spawn(system, &(struct station_options){.identity = identity, .listen_fd = fd});
    return 0;
}

/* It keeps dialing whatever the answer: only the leader listens, and that may change. */
static int join(struct actor_system *system, const struct link_options *link,
                struct berth_error *err)
{
    AUTO(mem_free) char *pass = pass_read_file(KEY(KUBE_PROXY_PASS), err);
    if (pass == NULL)
        return -1;
    struct actor_ref uplink = uplink_spawn(system, &(struct uplink_options){.role = ROLE_PROXY});
    return uplink_join(system, uplink, ROLE_PROXY, link, pass, err);
}

int proxy_pod_run(const struct args *args, struct berth_error *err)
{
    const struct link_options link = {
        .url = args_text(args, &join_flag, NULL),
        .tls = {KEY(KUBE_PROXY_LINK_CA), KEY(KUBE_PROXY_LINK_CERTIFICATE), KEY(KUBE_PROXY_LINK_KEY),
                args_text(args, &link_name_flag, NULL)},
    };
    if (link.url == NULL)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "`berth operator` runs this itself");
    prctl(PR_SET_DUMPABLE, 0);
    signals_prepare();
    struct actor_system *system =
        actor_system_new(&(struct actor_system_options){.threads = 1}, err);
    if (system == NULL)
        return -1;
    bool started = start_station(system, err) == 0 && join(system, &link, err) == 0;
    int status = started ? signals_wait(system, err) : -1;
    actor_system_free(system);
    return status;
}
