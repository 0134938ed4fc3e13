#include "actors/service/service.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "actors/api/api.h"
#include "actors/audit/log.h"
#include "actors/content/content.h"
#include "actors/reconciler/reconciler.h"
#include "actors/service/files.h"
#include "actors/service/lock.h"
#include "actors/store/sqlite.h"
#include "actors/store/store.h"
#include "runtime/actor/debug.h"
#include "runtime/base/fd.h"
#include "runtime/io/socket.h"

enum {
    START_TIMEOUT_MS = 5 * 60 * 1000
};

struct service {
    int lock;
    bool lock_until_exit;
    char *api_path, *debug_path, *content_root;
    int api_fd, debug_fd, tcp_fd; /* Until their actors take them. */
    char *url;
    bool exposed;
    struct sqlite_store *store;
    struct actor_system *system;
    struct plane plane;
};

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

static int listen_tcp(struct service *service, const struct service_options *options,
                      struct berth_error *err)
{
    AUTO(endpoint_free) struct endpoint bound = {0};
    service->tcp_fd = socket_listen(options->listen, err);
    if (service->tcp_fd < 0 || socket_local_endpoint(service->tcp_fd, &bound, err) < 0)
        return -1;
    AUTO(mem_free) char *address = endpoint_format(&bound);
    service->url = mem_format("%s://%s", options->tls != NULL ? "https" : "http", address);
    service->exposed = options->tls == NULL && !socket_is_local(service->tcp_fd);
    return 0;
}

/* With the lock held, whatever is at the path was left by a service that was killed. */
static int listen_unix(const char *path, struct berth_error *err)
{
    unlink(path);
    return socket_listen_unix(path, err);
}

/* api.sock comes last: once a client can connect there, it counts on the others. */
static int open_sockets(struct service *service, const struct service_options *options,
                        struct berth_error *err)
{
    if (options->listen != NULL && listen_tcp(service, options, err) < 0)
        return -1;
    service->debug_fd = listen_unix(service->debug_path, err);
    if (service->debug_fd < 0)
        return -1;
    service->api_fd = listen_unix(service->api_path, err);
    return service->api_fd < 0 ? -1 : 0;
}

static int apply_resources(struct service *service, const json_t *resources,
                           struct berth_error *err)
{
    if (json_array_size(resources) == 0)
        return 0;
    void *write = store_write();
    for (size_t i = 0; i < json_array_size(resources); i++)
        store_write_add(write, STORE_APPLY, json_deep_copy(json_array_get(resources, i)));
    return actor_system_call(service->system, service->plane.store, write, START_TIMEOUT_MS, NULL,
                             err);
}

static int start_actors(struct service *service, const struct service_options *options,
                        struct berth_error *err)
{
    struct actor_system *system = service->system = actor_system_new(&options->system, err);
    if (system == NULL)
        return -1;
    debug_spawn(system, fd_take(&service->debug_fd), "serve");
    service->plane = (struct plane){.launchers = options->launchers, .env = options->env};
    service->plane.store = sqlite_store_spawn(service->store, system);
    AUTO(mem_free) char *audit_path = mem_format("%s/" SERVICE_AUDIT, options->env.state_dir);
    service->plane.audit = audit_spawn(system, &(struct audit_options){.path = audit_path});
    service->plane.content = content_spawn(system, service->content_root);
    if (apply_resources(service, options->resources, err) < 0)
        return -1;

    struct api_options api = {
        .store = service->plane.store,
        .reconciler = plane_spawn(system, &service->plane),
        .audit = service->plane.audit,
        .jwks = options->jwks,
        .content_root = service->content_root,
        .unix_fd = fd_take(&service->api_fd),
        .tcp_fd = fd_take(&service->tcp_fd),
        .tls = options->tls,
    };
    api_spawn(system, &api);
    return actor_system_call(system, api.reconciler, message_new(&reconciler_settle_type),
                             START_TIMEOUT_MS, NULL, err);
}

struct service *service_start(const struct service_options *options, struct berth_error *err)
{
    const char *state_dir = options->env.state_dir;
    AUTO(fd_close) int gate = service_gate_enter(state_dir, err);
    int lock = gate >= 0 ? service_lock_take(state_dir, err) : -1;
    if (lock < 0)
        return NULL;

    struct service *service = mem_zalloc(sizeof *service);
    *service = (struct service){
        .lock = lock,
        .api_path = mem_format("%s/" SERVICE_API_SOCKET, state_dir),
        .debug_path = mem_format("%s/" SERVICE_DEBUG_SOCKET, state_dir),
        .content_root = mem_format("%s/" SERVICE_CONTENT, state_dir),
        .api_fd = -1,
        .debug_fd = -1,
        .tcp_fd = -1,
    };
    if (open_files(service, state_dir, err) < 0 || open_sockets(service, options, err) < 0 ||
        start_actors(service, options, err) < 0) {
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
    service_lock_mark_ending(service->lock);
    unlink(service->api_path);
    unlink(service->debug_path);

    audit_flush(service->system, service->plane.audit);
    actor_system_free(service->system);
    sqlite_store_close(service->store);
    fd_close(&service->api_fd);
    fd_close(&service->debug_fd);
    fd_close(&service->tcp_fd);
    if (!service->lock_until_exit)
        fd_close(&service->lock);

    free(service->api_path);
    free(service->debug_path);
    free(service->content_root);
    free(service->url);
    free(service);
}

struct actor_system *service_system(const struct service *service)
{
    return service->system;
}

const char *service_url(const struct service *service)
{
    return service->url;
}

bool service_is_exposed(const struct service *service)
{
    return service->exposed;
}
