#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "actors/content/tree.h"
#include "actors/host/internal.h"
#include "actors/store/store.h"
#include "runtime/actor/system.h"
#include "runtime/base/text.h"

enum {
    RELOAD_MS = 500
};

static struct host *host_of(struct fleet *fleet, const char *lineage)
{
    struct host *host = map_get(&fleet->hosts, lineage);
    return host != NULL ? host : host_spawn(fleet, lineage);
}

/* Finding the hosts of an earlier service. */

static void load(struct actor *self, struct actor_timer *timer);

static void on_loaded(struct actor *self, void *context, void *reply, const struct berth_error *err)
{
    struct fleet *fleet = context;
    if (err != NULL) {
        actor_timer_start(self, &fleet->reload, actor_now(self) + RELOAD_MS, load);
        return;
    }
    const struct store_objects *found = reply;
    for (size_t i = 0; i < found->count; i++)
        if (text_starts_with(found->items[i]->name, HOST_NAME_PREFIX))
            host_load(host_of(fleet, found->items[i]->name + strlen(HOST_NAME_PREFIX)),
                      found->items[i]);
    fleet->loaded = true;
    map_each(entry, &fleet->hosts)
        host_wake(entry->value);
}

static void load(struct actor *self, struct actor_timer *timer)
{
    struct fleet *fleet = CONTAINER_OF(timer, struct fleet, reload);
    fleet->store = actor_find(actor_system_of(self), STORE_KIND, "main");
    actor_ask(self, fleet->store, store_read(KIND_HOST, NULL, NULL, NULL), STORE_TIMEOUT_MS,
              on_loaded, fleet);
}

/* The launchers' operations. Each launcher has them all, and they share one state. */

static void recover(const struct launcher_env *env)
{
    AUTO(mem_free) char *sockets = line_directory(env);
    tree_remove(AT_FDCWD, sockets, NULL);
}

static void *open_fleet(struct actor *self, const struct launcher_env *env)
{
    struct fleet *fleet = env->fleet;
    if (fleet->driver == NULL) {
        fleet->driver = self;
        fleet->env = env;
        load(self, &fleet->reload);
    }
    return fleet;
}

/* Its hosts have stopped already, as the driver's children, and their sandboxes run on. */
static void close_fleet(void *state)
{
    struct fleet *fleet = state;
    fleet->driver = NULL;
    fleet->loaded = false;
}

static void launch(void *state, struct launcher_sandbox *sandbox)
{
    struct host *host = sandbox->data = host_of(state, sandbox->tenancy->lineage);
    host->sandbox = sandbox;
    host->taken = host->clearing = host->announced = false;
    host_wake(host);
}

static void destroy(void *state UNUSED, struct launcher_sandbox *sandbox)
{
    struct host *host = sandbox->data;
    host->destroying = true;
    host_wake(host);
}

static void leave(void *state UNUSED, struct launcher_sandbox *sandbox)
{
    struct host *host = sandbox->data;
    host->sandbox = NULL;
    host->taken = host->claim_stands = false;
    host->claim_read_ms = 0;
    berth_error_clear(&host->failure);
    launcher_sandbox_ended(sandbox, NULL);
    host_wake(host);
}

static void fetch(void *state UNUSED, struct launcher_sandbox *sandbox, struct reply_to to)
{
    struct host *host = sandbox->data;
    host->fetcher = to;
    host_wake(host);
}

static bool clear(void *state, const char *namespace UNUSED, const char *lineage)
{
    struct fleet *fleet = state;
    struct host *host = map_get(&fleet->hosts, lineage);
    if (fleet->loaded && (host == NULL || (host->phase == HOST_VACANT && !host->transfer.busy)))
        return true;
    host = host_of(fleet, lineage);
    host->clearing = true;
    host_wake(host);
    return false;
}

static struct launcher launcher_for(const struct provider *provider)
{
    return (struct launcher){
        .name = provider->name,
        .summary = provider->summary,
        .tested = "against a stand-in only",
        .caps = (provider->narrows_network ? LAUNCHER_CAP_CONFINES_NETWORK : 0) |
                (provider->fixed_resources ? 0 : LAUNCHER_CAP_LIMITS_RESOURCES) |
                LAUNCHER_CAP_FORWARDS_PORTS | LAUNCHER_CAP_BOOTSTRAPS | LAUNCHER_CAP_RESUMES |
                LAUNCHER_CAP_LOGS,
        .check_as = order_check,
        .recover = recover,
        .open = open_fleet,
        .close = close_fleet,
        .launch = launch,
        .destroy = destroy,
        .leave = leave,
        .clear = clear,
        .fetch = fetch,
    };
}

struct fleet *fleet_new(const struct launcher *const *locals, const struct fleet_options *options)
{
    size_t local_count = 0;
    size_t count = 0;
    while (locals[local_count] != NULL)
        local_count++;
    while (provider_registry[count] != NULL)
        count++;

    struct fleet *fleet = mem_zalloc(sizeof *fleet);
    fleet->public_url = mem_strdup(options->public_url);
    fleet->public_ca = mem_strdup(options->public_ca);
    fleet->remotes = mem_array(count, sizeof *fleet->remotes);
    fleet->launchers = mem_array(local_count + count + 1, sizeof(void *));
    for (size_t i = 0; i < local_count; i++)
        fleet->launchers[i] = locals[i];
    for (size_t i = 0; i < count; i++) {
        const struct provider *provider = provider_registry[i];
        fleet->remotes[i] = (struct remote_launcher){launcher_for(provider), provider, fleet};
        fleet->launchers[local_count + i] = &fleet->remotes[i].launcher;
    }
    return fleet;
}

void fleet_free(struct fleet **fleet)
{
    if (*fleet == NULL)
        return;
    map_free(&(*fleet)->hosts);
    free((*fleet)->launchers);
    free((*fleet)->remotes);
    free((*fleet)->public_url);
    free((*fleet)->public_ca);
    mem_free(fleet);
}

const struct launcher *const *fleet_launchers(const struct fleet *fleet)
{
    return fleet->launchers;
}
