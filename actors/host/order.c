/* What a class means to a provider. */

#include "actors/host/internal.h"
#include "proto/nearest.h"
#include "proto/spawn/job.h"
#include "proto/tunnel/note.h"
#include "runtime/base/text.h"

/* Public, and with git, curl, a C compiler and make. */
#define DEFAULT_IMAGE "docker.io/library/buildpack-deps:bookworm"

#define OPEN_NETWORK "openNetwork"
#define LIFETIME "lifetimeSeconds"
#define RECONNECT "reconnectSeconds"

enum {
    DEFAULT_RECONNECT_S = 60,
    LARGEST_COUNT = INT32_MAX,
};

static const struct provider_option common_options[] = {
    {OPEN_NETWORK, PROVIDER_FLAG}, {LIFETIME, PROVIDER_COUNT}, {RECONNECT, PROVIDER_COUNT}, {0}};

static const json_t *options_of(const struct sandbox_class *class)
{
    return json_object_get(class->object->spec, "provider");
}

static bool fits(enum provider_option_type type, const json_t *value)
{
    if (type == PROVIDER_COUNT)
        return json_integer_value(value) >= 1 && json_integer_value(value) <= LARGEST_COUNT;
    return type == PROVIDER_FLAG ? json_is_boolean(value) : json_string_length(value) > 0;
}

static int check_option(const struct provider *provider, const char *name, const json_t *value,
                        struct berth_error *err)
{
    static const char *const wanted[] = {[PROVIDER_TEXT] = "a string",
                                         [PROVIDER_COUNT] = "a whole number, from 1",
                                         [PROVIDER_FLAG] = "true or false"};
    const struct provider_option *const tables[] = {provider->options, common_options};
    AUTO(strlist_free) struct strlist names = {0};
    for (size_t i = 0; i < COUNT(tables); i++) {
        for (const struct provider_option *each = tables[i]; each && each->name; each++) {
            strlist_add(&names, each->name);
            if (!text_equal(each->name, name))
                continue;
            return fits(each->type, value)
                       ? 0
                       : berth_fail(err, BERTH_REASON_CLASS_REFUSED, "provider.%s must be %s", name,
                                    wanted[each->type]);
        }
    }
    AUTO(mem_free) char *hint = nearest_hint(name, &names);
    return berth_fail(err, BERTH_REASON_CLASS_REFUSED, "the launcher %s has no option \"%s\"; %s",
                      provider->name, name, hint);
}

static void note_ignored(const struct provider *provider, const struct sandbox_class *class,
                         struct conditions *notes)
{
    if (class->rootfs != NULL)
        conditions_set(notes, "RootfsIgnored", true, "RemoteLauncher",
                       "a remote launcher ignores rootfs, and uses image", 0);
    if (class->image != NULL && !provider->takes_image)
        conditions_set(notes, "ImageIgnored", true, "RemoteLauncher",
                       "this provider boots a template, and no image", 0);
    if (provider->fixed_resources)
        conditions_set(notes, "LimitsEnforced", false, "RemoteLauncher",
                       "this provider sets cpu and memory itself", 0);
    if (json_get_bool(options_of(class), OPEN_NETWORK, false))
        conditions_set(notes, "NetworkConfined", false, "OpenNetwork",
                       "the sandbox can reach whatever its provider lets it", 0);
}

int order_check(const struct launcher *launcher, const struct sandbox_class *class,
                struct conditions *notes, struct berth_error *err)
{
    const struct remote_launcher *remote = CONTAINER_OF(launcher, struct remote_launcher, launcher);
    const struct provider *provider = remote->provider;
    const json_t *options = options_of(class);
    if (remote->fleet->public_url == NULL)
        return berth_fail(err, BERTH_REASON_CLASS_REFUSED,
                          "a sandbox at %s dials back to the service; start that with `berth serve "
                          "--listen ADDR --public-url URL`",
                          provider->title);
    if (class->runtime_class != NULL || class->has_egress)
        return berth_fail(err, BERTH_REASON_CLASS_REFUSED,
                          "the launcher %s has no runtime classes or cluster services; remove %s",
                          provider->name, class->has_egress ? "egress" : "runtimeClassName");
    const char *name;
    const json_t *value;
    json_object_foreach((json_t *)options, name, value)
        if (check_option(provider, name, value, err) < 0)
            return -1;
    if (!provider->narrows_network && !json_get_bool(options, OPEN_NETWORK, false))
        return berth_fail(err, BERTH_REASON_CLASS_REFUSED,
                          "%s cannot narrow a sandbox's network to the service; to accept that, "
                          "give the class `provider: {" OPEN_NETWORK ": true}`",
                          provider->title);
    note_ignored(provider, class, notes);
    return provider->check != NULL ? provider->check(class, options, err) : 0;
}

const struct provider *order_provider(const struct launcher_sandbox *sandbox)
{
    return CONTAINER_OF(sandbox->launcher, struct remote_launcher, launcher)->provider;
}

static json_t *describe(const struct launcher_sandbox *sandbox)
{
    const struct sandbox_class *class = sandbox->class;
    AUTO(spawn_job_free) struct spawn_job job = {0};
    job.max_processes = class->max_processes;
    job.workspace = mem_strdup(class->workspace.mount_path);
    job.mount_path = mem_strdup(class->workspace.mount_path);
    strlist_add_all(&job.command, &class->command);
    strlist_add_all(&job.command, &class->args);
    strlist_add_all(&job.env, &class->env);
    strlist_add_all(&job.env, &sandbox->overrides->env);
    for (size_t i = 0; i < class->port_count; i++)
        spawn_job_add_port(&job, class->ports[i].port);
    for (size_t i = 0; i < class->scratch_count; i++)
        spawn_job_add_scratch(&job, class->scratch[i].mount_path, class->scratch[i].size_limit);
    return json_pack("{s:o, s:o*}", NOTE_JOB, spawn_job_encode(&job), NOTE_REPO,
                     json_text(sandbox->overrides->repo));
}

void order_take(struct host *host)
{
    const struct launcher_sandbox *sandbox = host->sandbox;
    order_free(&host->order);
    host->order = (struct order){order_provider(sandbox), class_hold(sandbox->class),
                                 mem_strdup(sandbox->overrides->repo), describe(sandbox)};
    host->taken = true;
    host->claim_over = false;

    struct host_record *record = &host->record;
    AUTO(mem_free) char *name = mem_format(HOST_NAME_PREFIX "%s", host->lineage);
    mem_set(&record->name, name);
    mem_set(&record->namespace, sandbox->namespace);
    mem_set(&record->runtime, sandbox->tenancy->runtime);
    mem_set(&record->session, sandbox->tenancy->session);
    mem_set(&record->handle, sandbox->tenancy->handle);
    mem_set(&record->claim, sandbox->claim);
    mem_set(&record->claim_uid, sandbox->tenancy->uid);
    mem_set(&record->workspace, sandbox->workspace);
    record->size_limit = sandbox->class->workspace.size_limit;
    record->reconnect_s = json_get_int(options_of(sandbox->class), RECONNECT, DEFAULT_RECONNECT_S);

    /* What returns from a host replaces the whole directory. */
    if (sandbox->tenancy->mounted)
        berth_fail(&host->failure, BERTH_REASON_UNSUPPORTED,
                   "the launcher %s cannot give a sandbox a mount, which others may write too",
                   host->order.provider->name);
}

void order_free(struct order *order)
{
    class_drop(&order->class);
    mem_free(&order->repo);
    json_drop(&order->note);
}

int64_t order_lifetime_s(const struct order *order)
{
    return json_get_int(options_of(order->class), LIFETIME, order->provider->lifetime_s);
}

struct provider_plan order_plan(const struct order *order, const char *url,
                                struct endpoint *allowed)
{
    const struct sandbox_class *class = order->class;
    const struct provider *provider = order->provider;
    const char *image = class->image != NULL ? class->image : DEFAULT_IMAGE;
    int64_t lifetime_s = order_lifetime_s(order);
    struct provider_plan plan = {
        .image = provider->takes_image ? image : NULL,
        .options = options_of(class),
        .cpu_millis = class->cpu_millis,
        .memory_bytes = class->memory_bytes,
        .lifetime_s = lifetime_s < provider->lifetime_s ? lifetime_s : provider->lifetime_s,
        .allowed = allowed,
        .class = class,
    };
    if (json_get_bool(plan.options, OPEN_NETWORK, false))
        return plan;
    endpoint_parse(url, &allowed[plan.allowed_count++], NULL);
    if (order->repo != NULL && endpoint_parse(order->repo, &allowed[1], NULL) == 0)
        plan.allowed_count++;
    return plan;
}
