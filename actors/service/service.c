#include "actors/service/service.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "actors/api/api.h"
#include "actors/audit/log.h"
#include "actors/connection/secrets.h"
#include "actors/content/content.h"
#include "actors/reaper/reaper.h"
#include "actors/reconciler/reconciler.h"
#include "actors/service/control.h"
#include "actors/service/files.h"
#include "actors/service/lock.h"
#include "actors/service/proxy_role.h"
#include "actors/service/sockets.h"
#include "actors/service/uplink.h"
#include "actors/store/sqlite.h"
#include "actors/store/store.h"
#include "runtime/actor/debug.h"
#include "runtime/base/fd.h"
#include "runtime/base/text.h"

enum {
    START_TIMEOUT_MS = 5 * 60 * 1000
};

struct service {
    unsigned roles;
    int locks[ROLE_COUNT];
    bool lock_until_exit;
    char *content_root;
    struct service_sockets sockets;
    struct meeting meeting;
    char *process; /* Its name on the debug socket, until a link has shown it there. */
    struct sqlite_store *store;
    struct actor_system *system;
    struct control *control;
    struct api_options api; /* Its way to the control plane, once there is one. */
};

static bool has(const struct service *service, enum role role)
{
    return roles_have(service->roles, role);
}

/* Files. */

static int take_locks(struct service *service, const char *state_dir, struct berth_error *err)
{
    for (enum role role = 0; role < ROLE_COUNT; role++)
        if (has(service, role) &&
            (service->locks[role] = service_lock_take(state_dir, role, err)) < 0)
            return -1;
    return 0;
}

static int open_files(struct service *service, const char *state_dir, struct berth_error *err)
{
    AUTO(mem_free) char *store_path = mem_format("%s/" SERVICE_STORE, state_dir);
    /* Claims record `--env` values. SQLite gives its other files this one's mode. */
    if (mknod(store_path, S_IFREG | 0600, 0) < 0 && errno != EEXIST)
        return berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot make %s", store_path);
    service->store = sqlite_store_open(store_path, err);
    if (service->store == NULL)
        return -1;
    if (mkdir(service->content_root, 0755) < 0 && errno != EEXIST)
        return berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot make %s",
                                service->content_root);
    return 0;
}

/* With the reconciler in this process. */

static int apply_resources(struct service *service, const json_t *resources,
                           struct berth_error *err)
{
    if (json_array_size(resources) == 0)
        return 0;
    void *write = store_write();
    for (size_t i = 0; i < json_array_size(resources); i++)
        store_write_add(write, STORE_APPLY, json_deep_copy(json_array_get(resources, i)));
    return actor_system_call(service->system, service->api.store, write, START_TIMEOUT_MS, NULL,
                             err);
}

/* The state directory's socket is always there, for the roles on this machine. */
static int let_others_join(struct service *service, struct berth_error *err)
{
    struct meeting *meeting = &service->meeting;
    uint16_t port = 0;
    if (control_listen(service->control, &(struct link_options){.url = meeting->own_url}, NULL,
                       err) < 0)
        return -1;
    if (!text_equal(meeting->url, meeting->own_url) &&
        control_listen(service->control, &meeting->link, &port, err) < 0)
        return -1;
    meeting_set_port(meeting, port);
    return 0;
}

static int lead(struct service *service, const struct service_options *options,
                struct berth_error *err)
{
    struct actor_system *system = service->system;
    debug_spawn(system, fd_take(&service->sockets.debug_fd), service->process);
    AUTO(mem_free) char *audit_path = mem_format("%s/" SERVICE_AUDIT, options->env.state_dir);
    struct plane plane = {
        .launchers = options->launchers,
        .env = options->env,
        .egress = options->egress,
        .ranking = options->ranking,
    };
    plane.secrets = local_secrets_spawn(system, options->reads_environment);
    plane.store = service->api.store = sqlite_store_spawn(service->store, system);
    plane.audit = service->api.audit =
        audit_spawn(system, &(struct audit_options){.path = audit_path});
    plane.content = content_spawn(system, service->content_root);
    if (apply_resources(service, options->resources, err) < 0)
        return -1;

    const char *secret = service->meeting.token;
    service->control = control_start(
        system, &(struct control_options){plane, has(service, ROLE_REAPER), secret}, err);
    if (service->control == NULL || let_others_join(service, err) < 0)
        return -1;
    service->api.reconciler = actor_find(system, RECONCILER_KIND, "main");
    service->api.settled = true;
    return 0;
}

/* With the reconciler in another. */

static struct actor_ref join_as(struct service *service, enum role role, struct berth_error *err)
{
    AUTO(mem_free) char *process = mem_take(&service->process);
    const struct meeting *meeting = &service->meeting;
    struct actor_ref uplink = uplink_spawn(
        service->system, &(struct uplink_options){role, process, .quits_if_refused = true});
    if (uplink_join(service->system, uplink, role, &meeting->link, meeting->token, err) < 0)
        return (struct actor_ref){0};
    return uplink;
}

static int follow(struct service *service, const struct service_options *options,
                  struct berth_error *err)
{
    struct actor_system *system = service->system;
    struct actor_ref uplinks[ROLE_COUNT] = {0};
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        if (role == ROLE_PROXY && has(service, role))
            proxy_role_start(system, &(struct station_options){.settings = options->egress});
        if (has(service, role) && (uplinks[role] = join_as(service, role, err)).id == 0)
            return -1;
    }
    if (has(service, ROLE_API)) {
        struct actor_ref uplink = service->api.uplink = uplinks[ROLE_API];
        service->api.store = uplink_address(system, uplink, STORE_KIND, "main");
        service->api.reconciler = uplink_address(system, uplink, RECONCILER_KIND, "main");
        service->api.audit = uplink_address(system, uplink, AUDIT_ACTOR, AUDIT_ACTOR);
    }
    if (has(service, ROLE_REAPER)) {
        struct reaper_options reaper = {.uplink = uplinks[ROLE_REAPER]};
        reaper.store = uplink_address(system, reaper.uplink, STORE_KIND, "main");
        reaper.content = uplink_address(system, reaper.uplink, CONTENT_KIND, "main");
        reaper_spawn(system, &reaper);
    }
    return 0;
}

/* As a whole. */

static void start_api(struct service *service, const struct service_options *options)
{
    struct api_options api = service->api;
    api.jwks = options->jwks;
    api.content_root = service->content_root;
    api.unix_fd = fd_take(&service->sockets.api_fd);
    api.tcp_fd = fd_take(&service->sockets.tcp_fd);
    api.tls = options->tls;
    api.hosted = options->hosted;
    api_spawn(service->system, &api);
}

static int start(struct service *service, const struct service_options *options,
                 struct berth_error *err)
{
    const char *state_dir = options->env.state_dir;
    bool leads = has(service, ROLE_RECONCILER);
    if (take_locks(service, state_dir, err) < 0 ||
        meeting_find(&options->join, state_dir, service->roles, &service->meeting, err) < 0)
        return -1;
    service->content_root = mem_format("%s/" SERVICE_CONTENT, service->meeting.state_dir);
    if ((leads && open_files(service, state_dir, err) < 0) ||
        service_sockets_open(&service->sockets, state_dir, service->roles, options->listen,
                             options->tls != NULL, err) < 0)
        return -1;

    service->system = actor_system_new(&options->system, err);
    if (service->system == NULL ||
        (leads ? lead(service, options, err) : follow(service, options, err)) < 0)
        return -1;
    if (has(service, ROLE_API))
        start_api(service, options);
    if (leads && has(service, ROLE_PROXY))
        proxy_child_spawn(service->system, options->env.program_dir, service->meeting.own_url,
                          service->meeting.token);
    return 0;
}

struct service *service_start(const struct service_options *options, struct berth_error *err)
{
    AUTO(fd_close) int gate = service_gate_enter(options->env.state_dir, err);
    if (gate < 0)
        return NULL;

    unsigned roles = options->roles != 0 ? options->roles : ROLES_ALL;
    struct service *service = mem_zalloc(sizeof *service);
    *service = (struct service){
        .roles = roles,
        .process = roles == ROLES_ALL ? mem_strdup("serve") : roles_format(roles),
        .sockets = SERVICE_SOCKETS_NONE,
    };
    for (enum role role = 0; role < ROLE_COUNT; role++)
        service->locks[role] = -1;
    if (start(service, options, err) < 0) {
        service_stop(service);
        return NULL;
    }
    service->lock_until_exit = options->lock_until_exit;
    return service;
}

void service_stop(struct service *service)
{
    if (service == NULL)
        return;
    /* The sockets go first, so that a client who comes now starts the next service. */
    for (enum role role = 0; role < ROLE_COUNT; role++)
        service_lock_mark_ending(service->locks[role]);
    service_sockets_remove(&service->sockets);

    if (has(service, ROLE_RECONCILER))
        audit_flush(service->system, service->api.audit);
    actor_system_free(service->system);
    control_free(service->control);
    sqlite_store_close(service->store);
    service_sockets_close(&service->sockets);
    for (enum role role = 0; !service->lock_until_exit && role < ROLE_COUNT; role++)
        fd_close(&service->locks[role]);

    meeting_free(&service->meeting);
    free(service->content_root);
    free(service->process);
    free(service);
}

const char *service_join_url(const struct service *service)
{
    return service->meeting.url;
}

struct actor_system *service_system(const struct service *service)
{
    return service->system;
}

const char *service_url(const struct service *service)
{
    return service->sockets.url;
}

bool service_is_exposed(const struct service *service)
{
    return service->sockets.exposed;
}
