/* Islo: one API for logins and gateway profiles, and another for sandboxes, which go by name.
 * A narrowed sandbox has a gateway profile of its own, with the same name. */
#include <uv.h>

#include "actors/launcher/providers/rest.h"
#include "runtime/base/text.h"

#define KEY "ISLO_API_KEY"

enum {
    USUAL_LOGIN_S = 600,
    LOGIN_MARGIN_S = 60,
    LIFETIME_S = REST_WEEK_S - 60 * 60, /* Ends before its token does. */
};

static const struct rest_states sandbox_states = {
    .subject = "sandbox",
    .key = "status",
    .good = (const char *const[]){"running", NULL},
    .bad = (const char *const[]){"failed", "error", "stopped", "deleted", NULL},
};

static const struct rest_states command_states = {
    .subject = "command",
    .key = "status",
    .good = (const char *const[]){"completed", "failed", NULL},
    .bad = (const char *const[]){"timeout", NULL},
};

static const char *control_url(void)
{
    return provider_setting("ISLO_BASE_URL", "https://api.islo.dev");
}

/* Exchanges the key for a session's token, unless the memo has one that is still good. */
static int log_in(struct provider_call *call, json_t *memo, struct berth_error *err)
{
    int64_t now_s = (int64_t)(uv_hrtime() / 1000000000);
    if (now_s < json_get_int(memo, "renewAt", 0))
        return 0;
    AUTO(rest_close) struct rest api = {.call = call};
    rest_open(&api, control_url());
    const char *key = provider_setting(KEY, "");
    AUTO(json_drop) json_t *body = json_pack("{s:o}", "access_key", json_text(key));
    struct rest_request request = {"POST", "/auth/token", body, .repeatable = true};
    AUTO(json_drop) json_t *answer = rest_fetch(&api, &request, err);
    const char *token = answer != NULL ? provider_need_text(answer, "session_token", err) : NULL;
    if (token == NULL)
        return -1;

    int64_t age_s = json_get_int(answer, "cookie_max_age", USUAL_LOGIN_S);
    age_s = age_s < 0 ? 0 : age_s < USUAL_LOGIN_S ? age_s : USUAL_LOGIN_S;
    json_set_text(memo, "token", token);
    json_object_set_new(memo, "renewAt", json_integer(now_s + age_s - LOGIN_MARGIN_S));
    return 0;
}

static int open_at(struct rest *rest, const char *url, const char *path, json_t *memo,
                   struct berth_error *err)
{
    if (log_in(rest->call, memo, err) < 0)
        return -1;
    rest_open(rest, url);
    rest_enter(rest, path, NULL);
    rest_add_header(rest, "Authorization", "Bearer %s", json_get_text(memo, "token"));
    return 0;
}

static int open_profiles(struct rest *rest, json_t *memo, struct berth_error *err)
{
    return open_at(rest, control_url(), "/gateway/profiles", memo, err);
}

static int open_sandboxes(struct rest *rest, json_t *memo, struct berth_error *err)
{
    const char *url = provider_setting("ISLO_COMPUTE_URL", "https://ca.compute.islo.dev");
    return open_at(rest, url, "/sandboxes", memo, err);
}

static int open_sandbox(struct rest *rest, struct provider_sandbox *sandbox,
                        struct berth_error *err)
{
    if (open_sandboxes(rest, sandbox->memo, err) < 0)
        return -1;
    rest_enter(rest, "/", sandbox->name);
    return 0;
}

static int islo_prepare(struct provider_call *call, const struct provider_plan *plan UNUSED,
                        struct provider_sandbox *sandbox, struct berth_error *err)
{
    return log_in(call, sandbox->memo, err);
}

static int add_profile(struct provider_call *call, const struct provider_plan *plan,
                       struct provider_sandbox *sandbox, struct berth_error *err)
{
    AUTO(rest_close) struct rest api = {.call = call};
    if (open_profiles(&api, sandbox->memo, err) < 0)
        return -1;
    /* clang-format off */
    AUTO(json_drop) json_t *body = json_pack("{s:s, s:s, s:b}",
                                             "name", sandbox->name,
                                             "default_action", "deny",
                                             "internet_enabled", true);
    /* clang-format on */
    struct rest_request request = {"POST", .json = body};
    AUTO(json_drop) json_t *profile = rest_fetch(&api, &request, err);
    const char *id = profile != NULL ? provider_need_text(profile, "id", err) : NULL;
    if (id == NULL)
        return -1;

    rest_enter(&api, "/", id);
    for (size_t i = 0; i < plan->allowed_count; i++) {
        /* clang-format off */
        AUTO(json_drop) json_t *rule = json_pack("{s:o, s:s, s:i}",
                                                 "host_pattern", json_text(plan->allowed[i].host),
                                                 "action", "allow",
                                                 "priority", (int)i + 1);
        /* clang-format on */
        if (rest_tell(&api, &(struct rest_request){"POST", "/rules", .json = rule}, err) < 0)
            return -1;
    }
    return 0;
}

static json_t *describe(const struct provider_plan *plan, const char *name)
{
    /* clang-format off */
    json_t *body = json_pack("{s:s, s:o, s:{s:s}, s:{s:I}}",
                             "name", name,
                             "image", json_text(plan->image),
                             "init", "type", "minimal",
                             "lifecycle", "delete_after", (json_int_t)plan->lifetime_s);
    /* clang-format on */
    json_set_text(body, "gateway_profile", plan->allowed_count > 0 ? name : NULL);
    rest_set_units(body, "vcpus", plan->cpu_millis, 1000);
    rest_set_units(body, "memory_mb", plan->memory_bytes, 1 << 20);
    rest_set_units(body, "disk_gb", json_get_int(plan->options, "diskGb", 0), 1);
    return body;
}

static int islo_provision(struct provider_call *call, const struct provider_plan *plan,
                          struct provider_sandbox *sandbox, struct berth_error *err)
{
    if (plan->allowed_count > 0 && add_profile(call, plan, sandbox, err) < 0)
        return -1;
    AUTO(rest_close) struct rest api = {.call = call};
    if (open_sandboxes(&api, sandbox->memo, err) < 0)
        return -1;
    AUTO(json_drop) json_t *body = describe(plan, sandbox->name);
    struct rest_request create = {"POST", .json = body, .timeout_s = REST_SLOW_S};
    AUTO(json_drop) json_t *created = rest_fetch(&api, &create, err);
    if (rest_take_id(sandbox, created, "id", err) < 0)
        return -1;

    rest_enter(&api, "/", sandbox->name);
    AUTO(json_drop) json_t *running = rest_await(&api, &sandbox_states, err);
    return running != NULL ? 0 : -1;
}

static int islo_put(struct provider_call *call, struct provider_sandbox *sandbox, const char *path,
                    const struct buf *content, struct berth_error *err)
{
    AUTO(rest_close) struct rest api = {.call = call};
    if (open_sandbox(&api, sandbox, err) < 0)
        return -1;
    rest_enter(&api, "/files?path=", path);
    return rest_upload(&api, &(struct rest_upload){.file_field = "file", .content = content}, err);
}

static int islo_exec(struct provider_call *call, struct provider_sandbox *sandbox,
                     const struct provider_command *command, struct provider_result *result,
                     struct berth_error *err)
{
    AUTO(rest_close) struct rest api = {.call = call};
    if (open_sandbox(&api, sandbox, err) < 0)
        return -1;
    rest_enter(&api, "/exec", NULL);
    /* clang-format off */
    AUTO(json_drop) json_t *body = json_pack("{s:o, s:o, s:s, s:i}",
                                             "command", rest_words(command->argv),
                                             "env", rest_env(command->env),
                                             "user", "root",
                                             "timeout_secs", command->timeout_s);
    /* clang-format on */
    struct rest_request request = {"POST", .json = body};
    AUTO(json_drop) json_t *started = rest_fetch(&api, &request, err);
    const char *id = started != NULL ? provider_need_text(started, "exec_id", err) : NULL;
    if (id == NULL)
        return -1;

    rest_enter(&api, "/", id);
    AUTO(json_drop) json_t *ended = rest_await(&api, &command_states, err);
    if (ended == NULL)
        return -1;
    rest_take_output(result, ended, "stdout");
    rest_take_output(result, ended, "stderr");
    /* A command that could not be started has no code, and its output says why. */
    result->status = -1;
    bool unstarted = text_equal(json_get_text(ended, "status"), "failed") &&
                     !json_is_integer(json_object_get(ended, "exit_code"));
    return unstarted ? 0 : rest_take_status(result, ended, "exit_code", err);
}

static bool is_named(const json_t *profile, const char *name)
{
    return text_equal(json_get_text(profile, "name"), name);
}

static int delete_profile(struct provider_call *call, struct provider_sandbox *sandbox,
                          struct berth_error *err)
{
    AUTO(rest_close) struct rest api = {.call = call};
    AUTO(http_response_free) struct http_response response = {0};
    struct rest_request list = {.tolerated = 403};
    if (open_profiles(&api, sandbox->memo, err) < 0 || rest_send(&api, &list, &response, err) < 0)
        return -1;
    if (response.status == list.tolerated)
        return 0; /* A key that may not see profiles has made none. */
    AUTO(json_drop) json_t *profiles = provider_decode(&response, err);
    struct rest_search search = {sandbox->name, is_named, "id"};
    return profiles != NULL ? rest_delete_found(&api, profiles, &search, err) : -1;
}

static int islo_terminate(struct provider_call *call, struct provider_sandbox *sandbox,
                          struct berth_error *err)
{
    AUTO(rest_close) struct rest api = {.call = call};
    if (open_sandbox(&api, sandbox, err) < 0 || rest_delete(&api, NULL, err) < 0)
        return -1;
    return delete_profile(call, sandbox, err);
}

const struct provider islo_provider = {
    .name = "islo",
    .title = "Islo",
    .summary = "a virtual machine at Islo",
    .credentials = (const char *const[]){KEY, NULL},
    .options = (const struct provider_option[]){{"diskGb", PROVIDER_COUNT}, {0}},
    .takes_image = true,
    .narrows_network = true,
    .lifetime_s = LIFETIME_S,
    .prepare = islo_prepare,
    .provision = islo_provision,
    .put = islo_put,
    .exec = islo_exec,
    .terminate = islo_terminate,
};
