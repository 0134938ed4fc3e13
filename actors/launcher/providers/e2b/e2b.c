/* E2B: a REST API for sandboxes, and the agent envd in each one for its files and commands. */
#include <inttypes.h>
#include <sys/socket.h>

#include "actors/launcher/providers/e2b/reply.h"
#include "actors/launcher/providers/rest.h"
#include "runtime/base/text.h"

#define KEY "E2B_API_KEY"
#define USUAL_DOMAIN "e2b.app"
#define ENVD_PORT "49983"
#define NAME_KEY "berth"         /* In a sandbox's metadata. */
#define AS_ROOT "Basic cm9vdDo=" /* The user root, and no password. */

enum {
    LONGEST_LIFETIME_S = 24 * 60 * 60
};

static const char *account_domain(void)
{
    return provider_setting("E2B_DOMAIN", USUAL_DOMAIN);
}

static void open_api(struct rest *rest)
{
    AUTO(mem_free) char *usual = mem_format("https://api.%s", account_domain());
    rest_open(rest, provider_setting("E2B_API_URL", usual));
    rest_add_header(rest, "X-API-Key", "%s", provider_setting(KEY, ""));
}

/* The caller frees it. */
static char *envd_url(const struct provider_sandbox *sandbox)
{
    const char *domain = json_get_text(sandbox->memo, "domain");
    if (domain == NULL || domain[0] == '\0')
        domain = account_domain();
    if (text_equal(domain, USUAL_DOMAIN))
        return mem_strdup("https://sandbox." USUAL_DOMAIN);
    return mem_format("https://" ENVD_PORT "-%s.%s", sandbox->id, domain);
}

static void open_envd(struct rest *rest, const struct provider_sandbox *sandbox)
{
    AUTO(mem_free) char *usual = envd_url(sandbox);
    rest_open(rest, provider_setting("E2B_SANDBOX_URL", usual));
    rest_add_header(rest, "E2b-Sandbox-Id", "%s", sandbox->id);
    rest_add_header(rest, "E2b-Sandbox-Port", ENVD_PORT);
    rest_add_header(rest, "X-Access-Token", "%s", json_get_text(sandbox->memo, "token"));
    rest_add_header(rest, "Authorization", AS_ROOT);
}

static int narrow(json_t *network, const struct provider_plan *plan, struct berth_error *err)
{
    if (plan->allowed_count == 0)
        return 0;
    json_t *hosts = json_array();
    json_object_set_new(network, "allowOut", hosts);
    json_object_set_new(network, "denyOut", json_pack("[s]", "0.0.0.0/0"));
    for (size_t i = 0; i < plan->allowed_count; i++) {
        const struct endpoint *each = &plan->allowed[i];
        if (rest_host_family(each->host) == AF_UNSPEC && each->port != 80 && each->port != 443)
            return rest_refuse_host(each, "E2B allows a name only on ports 80 and 443", err);
        json_array_append_new(hosts, json_text(each->host));
    }
    return 0;
}

/* A lifetime past the account's cap is refused with nothing made, so it is asked again at the cap.
 */
static json_t *create(struct provider_call *call, json_t *body, struct provider_sandbox *sandbox,
                      struct berth_error *err)
{
    AUTO(rest_close) struct rest api = {.call = call};
    open_api(&api);
    struct rest_request request = {"POST", "/v2/sandboxes", body, .timeout_s = REST_SLOW_S,
                                   .tolerated = 400};
    for (;;) {
        json_object_set_new(body, "timeout", json_integer(sandbox->lifetime_s));
        AUTO(http_response_free) struct http_response response = {0};
        if (rest_send(&api, &request, &response, err) < 0)
            return NULL;
        if (response.status != request.tolerated)
            return provider_decode(&response, err);
        int64_t cap_s = e2b_read_cap(buf_text(&response.body));
        if (cap_s == 0 || cap_s >= sandbox->lifetime_s) {
            provider_fail_status(&response, err);
            return NULL;
        }
        sandbox->lifetime_s = cap_s;
    }
}

static int e2b_provision(struct provider_call *call, const struct provider_plan *plan,
                         struct provider_sandbox *sandbox, struct berth_error *err)
{
    const char *template = json_get_text(plan->options, "template");
    /* clang-format off */
    AUTO(json_drop) json_t *body = json_pack("{s:s, s:{s:s}, s:{s:b}}",
                                             "templateID", template != NULL ? template : "base",
                                             "metadata", NAME_KEY, sandbox->name,
                                             "network", "allowPublicTraffic", false);
    /* clang-format on */
    if (narrow(json_object_get(body, "network"), plan, err) < 0)
        return -1;
    AUTO(json_drop) json_t *created = create(call, body, sandbox, err);
    if (rest_take_id(sandbox, created, "sandboxID", err) < 0)
        return -1;

    /* Without a token, anyone who learned the id could run commands in it. */
    const char *token = provider_need_text(created, "envdAccessToken", err);
    json_set_text(sandbox->memo, "token", token);
    json_set_text(sandbox->memo, "domain", json_get_text(created, "domain"));
    return token != NULL ? 0 : -1;
}

static int e2b_put(struct provider_call *call, struct provider_sandbox *sandbox, const char *path,
                   const struct buf *content, struct berth_error *err)
{
    AUTO(rest_close) struct rest envd = {.call = call};
    open_envd(&envd, sandbox);
    rest_enter(&envd, "/files?username=root&path=", path);
    return rest_upload(&envd, &(struct rest_upload){.file_field = "file", .content = content}, err);
}

static int e2b_exec(struct provider_call *call, struct provider_sandbox *sandbox,
                    const struct provider_command *command, struct provider_result *result,
                    struct berth_error *err)
{
    AUTO(rest_close) struct rest envd = {.call = call};
    open_envd(&envd, sandbox);
    rest_add_header(&envd, "Connect-Protocol-Version", "1");
    rest_add_header(&envd, "Connect-Timeout-Ms", "%" PRId64, command->timeout_s * INT64_C(1000));
    rest_add_header(&envd, "Keepalive-Ping-Interval", "50");

    /* clang-format off */
    AUTO(json_drop) json_t *start = json_pack("{s:{s:o, s:o, s:o}, s:b}",
                                              "process",
                                                  "cmd", json_text(command->argv[0]),
                                                  "args", rest_words(command->argv + 1),
                                                  "envs", rest_env(command->env),
                                              "stdin", false);
    /* clang-format on */
    AUTO(buf_free) struct buf body = {0};
    envd_write_message(&body, start);
    struct rest_request request = {"POST", "/process.Process/Start", .body = &body,
                                   .type = "application/connect+json",
                                   .timeout_s = command->timeout_s + REST_GRACE_S};
    AUTO(http_response_free) struct http_response response = {0};
    if (rest_send(&envd, &request, &response, err) < 0)
        return -1;
    return envd_read_run(response.body.data, response.body.length, result, err);
}

static bool is_named(const json_t *listed, const char *name)
{
    return text_equal(json_get_text(json_object_get(listed, "metadata"), NAME_KEY), name);
}

static json_t *list(struct provider_call *call, const char *name, struct berth_error *err)
{
    AUTO(rest_close) struct rest api = {.call = call};
    open_api(&api);
    rest_enter(&api, "/v2/sandboxes?metadata=" NAME_KEY "%3D", name);
    return rest_fetch(&api, &(struct rest_request){0}, err);
}

static int e2b_terminate(struct provider_call *call, struct provider_sandbox *sandbox,
                         struct berth_error *err)
{
    AUTO(rest_close) struct rest api = {.call = call};
    open_api(&api);
    rest_enter(&api, "/sandboxes", NULL);
    if (sandbox->id != NULL) {
        rest_enter(&api, "/", sandbox->id);
        return rest_delete(&api, NULL, err);
    }
    AUTO(json_drop) json_t *listed = list(call, sandbox->name, err);
    struct rest_search search = {sandbox->name, is_named, "sandboxID"};
    return listed != NULL ? rest_delete_found(&api, listed, &search, err) : -1;
}

const struct provider e2b_provider = {
    .name = "e2b",
    .title = "E2B",
    .summary = "a virtual machine at E2B",
    .credentials = (const char *const[]){KEY, NULL},
    .options = (const struct provider_option[]){{"template", PROVIDER_TEXT}, {0}},
    .fixed_resources = true,
    .narrows_network = true,
    .lifetime_s = LONGEST_LIFETIME_S,
    .provision = e2b_provision,
    .put = e2b_put,
    .exec = e2b_exec,
    .terminate = e2b_terminate,
};
