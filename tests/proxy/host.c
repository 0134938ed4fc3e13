/* Hosts one proxy actor for the black-box tests.
 *
 * Its argument is the settings, in JSON: {ca, names: {NAME: [ADDRESS]},
 * upstream, upstreamAuthorization, connectionLimit}. It knows no names but those. Each line of
 * stdin is a command, answered by a line of stdout; decisions are written there too. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "actors/proxy/proxy.h"
#include "runtime/actor/system.h"
#include "runtime/base/json.h"

struct table_resolver {
    struct resolver resolver;
    json_t *names;
};

static void resolve(const struct resolver *resolver, const char *name, struct resolved *out)
{
    AUTO(strlist_free) struct strlist addresses = {0};
    json_get_strlist(((const struct table_resolver *)resolver)->names, name, &addresses);
    for (size_t i = 0; i < addresses.count; i++) {
        struct ip ip;
        if (ip_parse(addresses.items[i], &ip))
            resolved_add(out, &ip);
    }
    if (strstr(name, "once.") == name) /* A second look-up finds nothing. */
        json_object_del(((const struct table_resolver *)resolver)->names, name);
    if (out->count == 0)
        berth_fail(&out->err, BERTH_REASON_UNREACHABLE, "look up %s: no such name", name);
}

/* Takes `line`. */
static void print(json_t *line, const struct berth_error *err)
{
    AUTO(buf_free) struct buf text = {0};
    json_set_text(line, "reason", err->reason);
    json_set_text(line, "message", err->message);
    json_write(&text, line);
    json_decref(line);
    puts(text.data);
    fflush(stdout);
}

static void on_decision(struct actor *self, void *message)
{
    static const char *const verdicts[] = {"allowed", "refused", "failed", "cut"};
    const struct proxy_decision *decision = message;
    json_t *line = json_pack("{s:s, s:b}", "verdict", verdicts[decision->verdict], "credential",
                             decision->credential);
    json_set_text(line, "host", decision->host);
    json_set_text(line, "method", decision->method);
    json_set_text(line, "path", decision->path);
    json_set_text(line, "connection", decision->connection);
    print(line, &decision->why);
    actor_reply(self, decision->head.reply_to, NULL);
}

static const struct actor_kind listener_kind = {
    .name = "listener",
    .handlers = (const struct actor_handler[]){{&proxy_decision_type, on_decision}, {0}},
};

static void must(bool succeeded, const struct berth_error *err)
{
    if (succeeded)
        return;
    fprintf(stderr, "%s\n", err->message);
    abort();
}

static void add_binding(struct egress_bindings *bindings, const char *name, const json_t *spec)
{
    struct berth_error err = {0};
    struct egress_binding *binding = egress_bindings_add(bindings, name);
    size_t i;
    json_t *item;
    json_array_foreach(json_object_get(spec, "hosts"), i, item)
        must(egress_binding_add_host(binding, json_string_value(item), &err) == 0, &err);
    json_array_foreach(json_object_get(spec, "rules"), i, item) {
        AUTO(strlist_free) struct strlist methods = {0};
        json_get_strlist(item, "methods", &methods);
        must(egress_binding_add_rule(binding, &methods, json_get_text(item, "path"), &err) == 0,
             &err);
    }
    struct egress_credential *credential = &binding->credential;
    const char *scheme = json_get_text(spec, "scheme");
    must(scheme == NULL || egress_scheme_parse(scheme, &credential->scheme, &err) == 0, &err);
    credential->placeholder = mem_strdup(json_get_text(spec, "placeholder"));
    credential->secret = mem_strdup(json_get_text(spec, "secret"));
}

/* {bind: {NAME: SPEC}}, {listen: FD} or {certify: LIFETIME_MS}. */
static void *decode(const json_t *command, json_t *answer)
{
    if (json_object_get(command, "bind") != NULL) {
        struct proxy_bind *request = message_new(&proxy_bind_type);
        const char *name;
        json_t *spec;
        json_object_foreach(json_object_get(command, "bind"), name, spec)
            add_binding(&request->bindings, name, spec);
        return request;
    }
    if (json_object_get(command, "listen") != NULL) {
        struct proxy_listen *request = message_new(&proxy_listen_type);
        request->fd = (int)json_get_int(command, "listen", -1);
        return request;
    }
    struct proxy_certify *request = message_new(&proxy_certify_type);
    request->identity = proxy_identity_new(time(NULL) * 1000, json_get_int(command, "certify", 0));
    json_set_text(answer, "certificate", request->identity.certificate);
    return request;
}

static void serve(const struct proxy_settings *settings)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    struct actor_system *system =
        actor_system_new(&(struct actor_system_options){.threads = 1}, &err);
    must(system != NULL, &err);
    struct proxy_args args = {
        .settings = settings,
        .listener = actor_system_spawn(system, &listener_kind,
                                       &(struct actor_options){.placement = ACTOR_OWN_THREAD}),
    };
    struct actor_ref proxy =
        actor_system_spawn(system, &proxy_kind, &(struct actor_options){.args = &args});

    AUTO(mem_free) char *line = NULL;
    size_t capacity = 0;
    for (ssize_t length; (length = getline(&line, &capacity, stdin)) > 0;) {
        AUTO(json_drop) json_t *command = json_parse(line, (size_t)length, &err);
        must(command != NULL, &err);
        json_t *answer = json_object();
        actor_system_call(system, proxy, decode(command, answer), 60000, NULL, &err);
        print(answer, &err);
        berth_error_clear(&err);
    }
    actor_system_free(system);
}

int main(int argc, char **argv)
{
    struct berth_error err = {0};
    AUTO(json_drop) json_t *given = json_loads(argc == 2 ? argv[1] : "{}", 0, NULL);
    const struct table_resolver resolver = {{resolve}, json_object_get(given, "names")};
    struct tls *origins = tls_client_new(json_get_text(given, "ca"), &err);
    must(origins != NULL, &err);
    struct proxy_settings settings = {
        .origins = origins,
        .resolver = &resolver.resolver,
        .upstream_authorization = json_get_text(given, "upstreamAuthorization"),
        .connection_limit = (size_t)json_get_int(given, "connectionLimit", 0),
    };
    must(egress_guard_allow(&settings.guard, "127.0.0.1", &err) == 0, &err);
    must(egress_guard_allow(&settings.guard, "::1", &err) == 0, &err);

    AUTO(endpoint_free) struct endpoint upstream = {0};
    if (json_get_text(given, "upstream") != NULL) {
        must(endpoint_parse(json_get_text(given, "upstream"), &upstream, &err) == 0, &err);
        settings.upstream = &upstream;
    }
    serve(&settings);
    egress_guard_free(&settings.guard);
    tls_free(origins);
    return 0;
}
