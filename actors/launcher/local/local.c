#include "actors/launcher/local/local.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "actors/egress/egress.h"
#include "actors/launcher/local/link.h"
#include "proto/reasons.h"
#include "runtime/base/map.h"
#include "runtime/base/random.h"

enum {
    ID_BYTES = 6, /* Few, so that most sockets' paths fit any client's sockaddr_un. */
    PROXY_PORT = 3128,
};

struct start {
    struct list_node node; /* In `stranded`, or in no list. */
    struct launcher_sandbox *sandbox;
    char *id;
    bool destroyed;
};

struct local {
    const struct launcher *launcher; /* This and `run_dir` are NULL until the first launch. */
    struct actor *self;
    struct launcher_env env;
    char *run_dir;

    struct link *link;       /* NULL until a sandbox needs it. */
    bool open;               /* Its spawner has swept, and said so. */
    struct conditions notes; /* For each of its sandboxes. */
    struct map starts;       /* Its sandboxes, by id. */
    struct list stranded;    /* Those of a spawner that died, until the next one has swept. */
};

static void start_free(struct start *start)
{
    free(start->id);
    free(start);
}

static void report_end(struct start *start, const struct berth_error *cause)
{
    launcher_sandbox_ended(start->sandbox, start->destroyed ? NULL : cause);
    start_free(start);
}

static void report_stranded(struct local *local, const struct berth_error *cause)
{
    struct list stranded = local->stranded;
    local->stranded = (struct list){0};
    list_each(node, &stranded)
        report_end(CONTAINER_OF(node, struct start, node), cause);
}

static char *socket_address(const struct local *local, const struct start *start, uint16_t port)
{
    AUTO(mem_free) char *path = spawn_socket_path(local->run_dir, start->id, port);
    return mem_format("unix:%s", path);
}

static void report_ready(const struct local *local, const struct start *start)
{
    const struct sandbox_class *class = start->sandbox->class;
    AUTO(addresses_free) struct addresses addresses = {0};
    for (size_t i = 0; i < class->port_count; i++) {
        AUTO(mem_free) char *address = socket_address(local, start, class->ports[i].port);
        addresses_add(&addresses, class->ports[i].name, address);
    }
    AUTO(mem_free) char *channel = socket_address(local, start, SPAWN_CHANNEL_PORT);
    launcher_sandbox_ready(start->sandbox, &addresses, channel, &local->notes);
}

static void on_open(struct local *local, const struct spawn_limits *limits)
{
    local->open = true;
    conditions_free(&local->notes);
    if (!limits->complete)
        conditions_set(&local->notes, "LimitsEnforced", false, "NoCgroup", limits->summary,
                       actor_now(local->self));

    AUTO(berth_error_clear) struct berth_error cause = {0};
    berth_fail(&cause, BERTH_REASON_SANDBOX_EXITED, "the sandbox died with berth-spawner");
    report_stranded(local, &cause);
}

static void on_message(void *user, const struct spawn_message *message)
{
    struct local *local = user;
    struct start *start = message->id != NULL ? map_get(&local->starts, message->id) : NULL;

    if (message->type == SPAWN_OPEN)
        on_open(local, &message->limits);
    else if (start == NULL)
        actor_log(local->self, "%.*s", (int)message->length, message->bytes);
    else if (message->type == SPAWN_LOG)
        launcher_sandbox_log(start->sandbox, message->bytes, message->length);
    else if (message->type == SPAWN_READY && !start->destroyed)
        report_ready(local, start);
    else if (message->type == SPAWN_ENDED)
        report_end(map_remove(&local->starts, message->id), &message->cause);
}

static void on_lost(void *user, const char *why);

static int need_spawner(struct local *local, struct berth_error *err)
{
    static const struct link_events events = {.message = on_message, .lost = on_lost};
    if (local->link == NULL)
        local->link = local_link_open(actor_loop(local->self), local->launcher, &local->env,
                                      &events, local, err);
    return local->link != NULL ? 0 : -1;
}

static void drop_spawner(struct local *local)
{
    local_link_close(mem_take(&local->link));
    local->open = false;
    map_each(entry, &local->starts)
        list_append(&local->stranded, &((struct start *)entry->value)->node);
    map_free(&local->starts);
}

/* Its sandboxes are dying, but only the next spawner can tell when they are gone. */
static void on_lost(void *user, const char *why)
{
    struct local *local = user;
    bool had_opened = local->open;
    drop_spawner(local);

    AUTO(berth_error_clear) struct berth_error cause = {0};
    if (!had_opened)
        berth_fail(&cause, BERTH_REASON_LAUNCH_FAILED, "%s", why);
    else if (local->stranded.count == 0 || need_spawner(local, &cause) == 0)
        return;
    report_stranded(local, &cause);
}

static bool has_port(const struct sandbox_class *class, uint16_t port)
{
    for (size_t i = 0; i < class->port_count; i++)
        if (class->ports[i].port == port)
            return true;
    return false;
}

static void describe_egress(const struct launcher_sandbox *sandbox, struct spawn_job *job)
{
    job->trusted = mem_strdup(sandbox->egress->trusted);
    job->proxy_port = PROXY_PORT;
    while (has_port(sandbox->class, job->proxy_port))
        job->proxy_port++;
    AUTO(mem_free) char *url = mem_format("http://127.0.0.1:%u", job->proxy_port);
    sandbox_egress_environment(sandbox->egress, url, SPAWN_CA_BUNDLE, &job->env);
}

/* Once more, and last, so that no --env puts a real credential in a placeholder's place. */
static void add_placeholders(const struct sandbox_egress *egress, struct strlist *env)
{
    for (size_t i = 0; i < egress->env.count; i++)
        if (strstr(egress->env.items[i], "=" EGRESS_PLACEHOLDER_PREFIX) != NULL)
            strlist_add(env, egress->env.items[i]);
}

/* This does not wait until it is ready, since its server may need the network to get there. */
static void call_proxy(const struct local *local, const struct start *start)
{
    struct egress_channel *channel = message_new(&egress_channel_type);
    channel->path = spawn_socket_path(local->run_dir, start->id, SPAWN_CHANNEL_PORT);
    actor_send(local->self, start->sandbox->egress->actor, channel);
}

static void describe(const struct launcher_sandbox *sandbox, struct spawn_job *job)
{
    const struct sandbox_class *class = sandbox->class;
    const struct overrides *overrides = sandbox->overrides;
    *job = (struct spawn_job){
        .cpu_millis = class->cpu_millis,
        .memory_bytes = class->memory_bytes,
        .max_processes = class->max_processes,
        .rootfs = mem_strdup(class->rootfs),
        .read_only_root = class->read_only_root,
        .workspace = mem_strdup(sandbox->workspace),
        .mount_path = mem_strdup(class->workspace.mount_path),
        .borrowed = overrides->dir != NULL,
        .writable_git = overrides->writable_git,
    };
    strlist_add_all(&job->command, &class->command);
    strlist_add_all(&job->command, &class->args);
    strlist_add_all(&job->env, &class->env);
    if (sandbox->egress != NULL)
        describe_egress(sandbox, job);
    strlist_add_all(&job->env, &overrides->env);
    if (sandbox->egress != NULL)
        add_placeholders(sandbox->egress, &job->env);
    strlist_add_all(&job->ro, &overrides->ro);
    for (size_t i = 0; i < class->port_count; i++)
        spawn_job_add_port(job, class->ports[i].port);
    for (size_t i = 0; i < class->scratch_count; i++)
        spawn_job_add_scratch(job, class->scratch[i].mount_path, class->scratch[i].size_limit);
}

void local_launch(void *state, struct launcher_sandbox *sandbox)
{
    struct local *local = state;
    if (local->launcher == NULL) {
        local->launcher = sandbox->launcher;
        local->run_dir = spawn_run_dir(local->env.state_dir, sandbox->launcher->name);
    }
    AUTO(berth_error_clear) struct berth_error err = {0};
    if (need_spawner(local, &err) < 0) {
        launcher_sandbox_ended(sandbox, &err);
        return;
    }

    struct start *start = mem_zalloc(sizeof *start);
    *start = (struct start){.sandbox = sandbox, .id = random_hex(ID_BYTES)};
    sandbox->data = start;
    map_put(&local->starts, start->id, start);

    struct spawn_message message = {.type = SPAWN_START, .id = start->id};
    describe(sandbox, &message.job);
    local_link_send(local->link, &message);
    spawn_job_free(&message.job);
    if (sandbox->egress != NULL)
        call_proxy(local, start);
}

void local_destroy(void *state, struct launcher_sandbox *sandbox)
{
    struct local *local = state;
    struct start *start = sandbox->data;
    start->destroyed = true;
    if (map_get(&local->starts, start->id) != NULL)
        local_link_send(local->link, &(struct spawn_message){.type = SPAWN_STOP, .id = start->id});
}

void local_recover(const struct launcher *launcher, const struct launcher_env *env)
{
    AUTO(mem_free) char *run_dir = spawn_run_dir(env->state_dir, launcher->name);
    if (access(run_dir, F_OK) == 0)
        local_link_sweep(launcher, env);
}

void *local_open(struct actor *self, const struct launcher_env *env)
{
    struct local *local = mem_zalloc(sizeof *local);
    *local = (struct local){.self = self, .env = *env};
    return local;
}

void local_close(void *state)
{
    struct local *local = state;
    drop_spawner(local);
    list_each(node, &local->stranded)
        start_free(CONTAINER_OF(node, struct start, node));
    conditions_free(&local->notes);
    free(local->run_dir);
    free(local);
}
