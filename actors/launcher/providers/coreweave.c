/* CoreWeave: the JSON form of coreweave.sandbox.v1.SandboxService, which leaves zero values out. */
#include <inttypes.h>
#include <sys/socket.h>

#include "actors/launcher/providers/rest.h"
#include "proto/base64.h"

#define KEY "CWSANDBOX_API_KEY"

enum {
    LONGEST_LIFETIME_S = 30 * 24 * 60 * 60,
    STREAM_LIMIT = 256 << 10, /* Two of these, in Base64, fit an answer. */
};

static const struct rest_states states = {
    .subject = "sandbox",
    .within = "status",
    .key = "state",
    .why_key = "stateReason",
    .good = (const char *const[]){"STATE_RUNNING", NULL},
    .bad = (const char *const[]){"STATE_COMPLETED", "STATE_FAILED", "STATE_TERMINATING",
                                 "STATE_TERMINATED", NULL},
};

/* Opens the sandbox `id`, or all of them if that is NULL. */
static void open_api(struct rest *rest, const char *id)
{
    rest_open(rest, provider_setting("CWSANDBOX_BASE_URL", "https://api.cwsandbox.com"));
    rest_add_header(rest, "Authorization", "Bearer %s", provider_setting(KEY, ""));
    rest_enter(rest, id != NULL ? "/v1/sandboxes/" : "/v1/sandboxes", id);
}

static json_t *egress_rule(const struct endpoint *endpoint, struct berth_error *err)
{
    int family = rest_host_family(endpoint->host);
    if (family != AF_UNSPEC) {
        json_t *block =
            json_pack("{s:s+}", "cidr", endpoint->host, family == AF_INET ? "/32" : "/128");
        json_t *port = json_pack("{s:s, s:i}", "protocol", "TCP", "port", endpoint->port);
        return json_pack("{s:o, s:[o]}", "cidr", block, "ports", port);
    }
    if (endpoint->port == 443)
        return json_pack("{s:o}", "dnsName", json_text(endpoint->host));
    rest_refuse_host(endpoint, "CoreWeave allows a name only on port 443", err);
    return NULL;
}

/* With no rule the runner's policy would decide, and might keep the host from dialling back. */
static json_t *egress_rules(const struct provider_plan *plan, struct berth_error *err)
{
    if (plan->allowed_count == 0)
        return json_pack("[{s:b}]", "any", true);
    AUTO(json_drop) json_t *rules = json_array();
    for (size_t i = 0; i < plan->allowed_count; i++)
        if (json_array_append_new(rules, egress_rule(&plan->allowed[i], err)) < 0)
            return NULL;
    return json_incref(rules);
}

static json_t *container(const struct provider_plan *plan)
{
    AUTO(json_drop) json_t *amounts = json_object();
    if (plan->cpu_millis > 0)
        json_object_set_new(amounts, "cpu", json_sprintf("%" PRId64 "m", plan->cpu_millis));
    if (plan->memory_bytes > 0)
        json_object_set_new(amounts, "memory",
                            json_sprintf("%" PRId64 "Mi", ((plan->memory_bytes - 1) >> 20) + 1));
    /* clang-format off */
    return json_pack("{s:s, s:o, s:s, s:[s], s:{s:O, s:O}}",
                     "name", "main",
                     "image", json_text(plan->image),
                     "command", "sleep",
                     "args", "infinity",
                     "resourceRequirements", "requests", amounts, "limits", amounts);
    /* clang-format on */
}

/* The request's id makes it safe to repeat. */
static json_t *create(struct provider_call *call, const struct provider_plan *plan,
                      const char *name, struct berth_error *err)
{
    json_t *rules = egress_rules(plan, err);
    if (rules == NULL)
        return NULL;
    /* clang-format off */
    AUTO(json_drop) json_t *body = json_pack("{s:{s:[o], s:I, s:[s, s], s:{s:o}}}",
                                             "spec",
                                             "containers", container(plan),
                                             "maxLifetimeSeconds", (json_int_t)plan->lifetime_s,
                                             "tags", "berth", name,
                                             "network", "egress", rules);
    /* clang-format on */
    AUTO(rest_close) struct rest api = {.call = call};
    open_api(&api, NULL);
    rest_enter(&api, "?requestId=", name);
    struct rest_request request = {"POST", .json = body, .timeout_s = REST_SLOW_S,
                                   .repeatable = true};
    return rest_fetch(&api, &request, err);
}

static int coreweave_provision(struct provider_call *call, const struct provider_plan *plan,
                               struct provider_sandbox *sandbox, struct berth_error *err)
{
    AUTO(json_drop) json_t *created = create(call, plan, sandbox->name, err);
    if (rest_take_id(sandbox, created, "sandboxId", err) < 0)
        return -1;
    AUTO(rest_close) struct rest api = {.call = call};
    open_api(&api, sandbox->id);
    AUTO(json_drop) json_t *running = rest_await(&api, &states, err);
    const json_t *status = json_object_get(running, "status");
    rest_lower_lifetime(sandbox, json_get_int(status, "effectiveMaxLifetimeSeconds", 0));
    return running != NULL ? 0 : -1;
}

static int coreweave_put(struct provider_call *call, struct provider_sandbox *sandbox,
                         const char *path, const struct buf *content, struct berth_error *err)
{
    AUTO(rest_close) struct rest api = {.call = call};
    open_api(&api, sandbox->id);
    AUTO(buf_free) struct buf encoded = {0};
    base64_encode(&encoded, buf_text(content), content->length);
    const char *text = buf_text(&encoded);
    AUTO(json_drop) json_t *body = json_pack("{s:s, s:s}", "path", path, "content", text);
    struct rest_request request = {"POST", ":writeFile", body, .timeout_s = REST_SLOW_S,
                                   .repeatable = true};
    AUTO(json_drop) json_t *answer = rest_fetch(&api, &request, err);
    return answer != NULL ? 0 : -1;
}

static int coreweave_exec(struct provider_call *call, struct provider_sandbox *sandbox,
                          const struct provider_command *command, struct provider_result *result,
                          struct berth_error *err)
{
    AUTO(rest_close) struct rest api = {.call = call};
    open_api(&api, sandbox->id);
    /* clang-format off */
    AUTO(json_drop) json_t *body = json_pack("{s:o, s:o, s:i}",
                                             "command", rest_words(command->argv),
                                             "env", rest_env(command->env),
                                             "maxOutputBytes", STREAM_LIMIT);
    /* clang-format on */
    struct rest_request request = {"POST", ":exec", body,
                                   .timeout_s = command->timeout_s + REST_GRACE_S};
    AUTO(json_drop) json_t *answer = rest_fetch(&api, &request, err);
    if (answer == NULL)
        return -1;

    static const char *const streams[] = {"stdout", "stderr"};
    for (size_t i = 0; i < COUNT(streams); i++) {
        const char *output = json_get_text(answer, streams[i]);
        if (output != NULL && !base64_decode(&result->output, output))
            return berth_fail(err, BERTH_REASON_BAD_ANSWER,
                              "the answer is garbled: its %s is not Base64", streams[i]);
    }
    result->status = 0;
    bool zero = json_is_object(answer) && json_object_get(answer, "exitCode") == NULL;
    return zero ? 0 : rest_take_status(result, answer, "exitCode", err);
}

static bool is_named(const json_t *listed, const char *name)
{
    AUTO(strlist_free) struct strlist tags = {0};
    json_get_strlist(json_object_get(listed, "spec"), "tags", &tags);
    return strlist_has(&tags, name);
}

static int coreweave_terminate(struct provider_call *call, struct provider_sandbox *sandbox,
                               struct berth_error *err)
{
    AUTO(rest_close) struct rest api = {.call = call};
    open_api(&api, sandbox->id);
    if (sandbox->id != NULL)
        return rest_delete(&api, NULL, err);

    AUTO(mem_free) char *query = mem_format("?tags=%s", sandbox->name);
    AUTO(json_drop) json_t *answer = rest_fetch(&api, &(struct rest_request){.path = query}, err);
    if (answer == NULL)
        return -1;
    const json_t *listed = json_object_get(answer, "sandboxes");
    if (listed == NULL && json_is_object(answer))
        return 0;
    return rest_delete_found(&api, listed,
                             &(struct rest_search){sandbox->name, is_named, "sandboxId"}, err);
}

const struct provider coreweave_provider = {
    .name = "coreweave",
    .title = "CoreWeave",
    .summary = "a container at CoreWeave",
    .credentials = (const char *const[]){KEY, NULL},
    .takes_image = true,
    .narrows_network = true,
    .lifetime_s = LONGEST_LIFETIME_S,
    .provision = coreweave_provision,
    .put = coreweave_put,
    .exec = coreweave_exec,
    .terminate = coreweave_terminate,
};
