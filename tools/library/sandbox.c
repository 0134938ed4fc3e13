/* What a program's launcher reads of a sandbox, and what it reports. */
#include "tools/library/sandbox.h"

#include <stdlib.h>
#include <string.h>

#include "proto/reasons.h"
#include "runtime/base/text.h"

static void news_clear(struct message *message)
{
    struct sandbox_news *news = (struct sandbox_news *)message;
    addresses_free(&news->addresses);
    buf_free(&news->text);
}

#define NEWS(name) name, sizeof(struct sandbox_news), news_clear
const struct message_type sandbox_ready_type = {NEWS("sandbox.ready"), .urgent = true};
const struct message_type sandbox_failed_type = {NEWS("sandbox.failed"), .urgent = true};
const struct message_type sandbox_printed_type = {NEWS("sandbox.printed"), .urgent = false};
const struct message_type sandbox_destroyed_type = {NEWS("sandbox.destroyed"), .urgent = true};

struct berth_sandbox *sandbox_new(struct launcher_sandbox *inner)
{
    const struct launcher_tenancy *tenancy = inner->tenancy;
    struct berth_sandbox *sandbox = mem_zalloc(sizeof *sandbox);
    sandbox->inner = inner;
    sandbox->adapter = CONTAINER_OF(inner->launcher, struct adapter, inner);
    sandbox->claim.name = sandbox->name = mem_strdup(inner->claim);
    sandbox_key_copy(&sandbox->claim.key,
                     &(struct sandbox_key){(char *)inner->namespace, tenancy->runtime,
                                           tenancy->session, tenancy->handle});
    sandbox->workspace = mem_strdup(inner->workspace);

    const struct sandbox_class *class = sandbox->class = class_hold(inner->class);
    struct buf json = {0};
    json_write(&json, class->object->json);
    sandbox->class_json = buf_take(&json);
    if (class->command.count == 0)
        strlist_add(&sandbox->command, "berth-codegen");
    strlist_add_all(&sandbox->command, &class->command);
    strlist_add_all(&sandbox->command, &class->args);
    strlist_add_all(&sandbox->environment, &class->env);
    strlist_add_all(&sandbox->environment, &inner->overrides->env);
    return sandbox;
}

void sandbox_free(struct berth_sandbox *sandbox)
{
    sandbox_key_free(&sandbox->claim.key);
    class_drop(&sandbox->class);
    strlist_free(&sandbox->command);
    strlist_free(&sandbox->environment);
    berth_error_clear(&sandbox->failure);
    free(sandbox->name);
    free(sandbox->workspace);
    free(sandbox->class_json);
    free(sandbox);
}

/* What to start. */

const struct berth_claim *berth_sandbox_claim(const struct berth_sandbox *sandbox)
{
    return &sandbox->claim;
}

const char *berth_sandbox_workspace(const struct berth_sandbox *sandbox)
{
    return sandbox->workspace;
}

const char *const *berth_sandbox_command(const struct berth_sandbox *sandbox)
{
    return (const char *const *)sandbox->command.items;
}

const char *const *berth_sandbox_environment(const struct berth_sandbox *sandbox)
{
    static const char *const none[] = {NULL};
    return sandbox->environment.count > 0 ? (const char *const *)sandbox->environment.items : none;
}

const char *berth_sandbox_port(const struct berth_sandbox *sandbox, size_t index, uint16_t *number)
{
    if (index >= sandbox->class->port_count)
        return NULL;
    if (number != NULL)
        *number = sandbox->class->ports[index].port;
    return sandbox->class->ports[index].name;
}

int64_t berth_sandbox_limit(const struct berth_sandbox *sandbox, enum berth_limit limit)
{
    switch (limit) {
    case BERTH_LIMIT_CPU_MILLIS:
        return sandbox->class->cpu_millis;
    case BERTH_LIMIT_MEMORY_BYTES:
        return sandbox->class->memory_bytes;
    case BERTH_LIMIT_PROCESSES:
        return sandbox->class->max_processes;
    }
    return -1;
}

const char *berth_sandbox_class(const struct berth_sandbox *sandbox)
{
    return sandbox->class_json;
}

/* What became of it. */

static struct sandbox_news *news_new(const struct message_type *type, struct berth_sandbox *sandbox)
{
    struct sandbox_news *news = message_new(type);
    news->sandbox = sandbox;
    return news;
}

static enum actor_delivery report(struct sandbox_news *news)
{
    struct berth_service *service = news->sandbox->adapter->service;
    pthread_mutex_lock(&service->warden.reporting);
    enum actor_delivery delivery =
        actor_system_send(service->system.inner, (struct actor_ref){service->warden.address}, news);
    pthread_mutex_unlock(&service->warden.reporting);
    return delivery;
}

static bool is_address(const char *text)
{
    AUTO(endpoint_free) struct endpoint parsed = {0};
    return text != NULL && text_is_utf8(text, strlen(text)) &&
           endpoint_parse(text, &parsed, NULL) == 0 &&
           (parsed.socket_path != NULL || (parsed.host != NULL && strchr(text, '/') == NULL));
}

static int read_addresses(const struct sandbox_class *class, const char *const *given,
                          struct addresses *out, struct berth_error *err)
{
    for (size_t i = 0; i < class->port_count; i++) {
        if (!is_address(given[i]))
            return berth_fail(
                err, BERTH_REASON_BAD_REQUEST,
                "the launcher gave the port %s no address like unix:PATH or HOST:PORT",
                class->ports[i].name);
        addresses_add(out, class->ports[i].name, given[i]);
    }
    if (given[class->port_count] != NULL)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "the launcher gave more addresses than the class's %zu ports",
                          class->port_count);
    return 0;
}

int berth_sandbox_ready(struct berth_sandbox *sandbox, const char *const *addresses,
                        struct berth_error **err)
{
    struct berth_error cause = {0};
    struct sandbox_news *news = news_new(&sandbox_ready_type, sandbox);
    if (read_addresses(sandbox->class, addresses, &news->addresses, &cause) == 0) {
        report(news);
        return 0;
    }
    message_free(news);
    berth_sandbox_failed(sandbox, cause.message);
    return library_fail(err, &cause);
}

void berth_sandbox_failed(struct berth_sandbox *sandbox, const char *why)
{
    struct sandbox_news *news = news_new(&sandbox_failed_type, sandbox);
    text_add_printable(&news->text, why, strlen(why), TEXT_ONE_LINE);
    report(news);
}

int berth_sandbox_log(struct berth_sandbox *sandbox, const char *bytes, size_t length,
                      struct berth_error **err)
{
    struct berth_error cause = {0};
    if (!sandbox_can(sandbox, BERTH_KEEPS_LOGS)) {
        berth_fail(&cause, BERTH_REASON_UNSUPPORTED,
                   "the launcher %s keeps no logs; give it BERTH_KEEPS_LOGS",
                   sandbox->adapter->name);
        return library_fail(err, &cause);
    }
    struct sandbox_news *news = news_new(&sandbox_printed_type, sandbox);
    buf_add(&news->text, bytes, length);
    if (report(news) == ACTOR_SENT)
        return 0;
    berth_fail(&cause, BERTH_REASON_OVERLOADED, "the service is behind; try again shortly");
    return library_fail(err, &cause);
}

void berth_sandbox_destroyed(struct berth_sandbox *sandbox)
{
    report(news_new(&sandbox_destroyed_type, sandbox));
}
