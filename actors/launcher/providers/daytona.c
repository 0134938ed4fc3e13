/* Daytona: a REST API for sandboxes, and a toolbox in each one for its files and commands. */
#include <string.h>

#include "actors/launcher/providers/rest.h"
#include "runtime/base/timestamp.h"

#define KEY "DAYTONA_API_KEY"

enum {
    /* Daytona deletes a sandbox that no service has asked after for this long. */
    ABANDONED_MINUTES = 24 * 60,
    KEEP_ALIVE_S = 10 * 60,
};

static const struct rest_states states = {
    .subject = "sandbox",
    .key = "state",
    .why_key = "errorReason",
    .good = (const char *const[]){"started", NULL},
    .bad =
        (const char *const[]){"error", "build_failed", "stopped", "destroying", "destroyed", NULL},
};

static void open_at(struct rest *rest, const char *url)
{
    rest_open(rest, url);
    rest_add_header(rest, "Authorization", "Bearer %s", provider_setting(KEY, ""));
}

static void open_sandboxes(struct rest *rest)
{
    open_at(rest, provider_setting("DAYTONA_API_URL", "https://app.daytona.io/api"));
    rest_enter(rest, "/sandbox", NULL);
}

static void open_sandbox(struct rest *rest, const struct provider_sandbox *sandbox)
{
    open_sandboxes(rest);
    rest_enter(rest, "/", sandbox->id != NULL ? sandbox->id : sandbox->name);
}

static void open_toolbox(struct rest *rest, const struct provider_sandbox *sandbox)
{
    open_at(rest, json_get_text(sandbox->memo, "toolbox"));
    rest_enter(rest, "/", sandbox->id);
}

/* The image goes into a Dockerfile, where a space or a line break would start something else. */
static int daytona_check(const struct sandbox_class *class, const json_t *options UNUSED,
                         struct berth_error *err)
{
    if (class->image != NULL && strpbrk(class->image, " \t\r\n") != NULL)
        return berth_fail(err, BERTH_REASON_CLASS_REFUSED, "spec.image holds white space");
    return 0;
}

static int narrow(json_t *body, const struct provider_plan *plan, struct berth_error *err)
{
    if (plan->allowed_count == 0)
        return 0;
    int family = rest_host_family(plan->allowed[0].host);
    AUTO(strlist_free) struct strlist entries = {0};
    for (size_t i = 0; i < plan->allowed_count; i++) {
        const struct endpoint *each = &plan->allowed[i];
        if (rest_host_family(each->host) == AF_INET6)
            return rest_refuse_host(each, "Daytona's lists take no IPv6 address", err);
        if (rest_host_family(each->host) != family)
            return rest_refuse_host(each, "Daytona takes names or addresses, but not both", err);
        strlist_addf(&entries, "%s%s", each->host, family == AF_INET ? "/32" : "");
    }
    AUTO(mem_free) char *list = strlist_join(&entries, ",");
    json_set_text(body, family == AF_INET ? "networkAllowList" : "domainAllowList", list);
    return 0;
}

static json_t *describe(const struct provider_plan *plan, const char *name)
{
    AUTO(mem_free) char *dockerfile = mem_format("FROM %s\n", plan->image);
    /* clang-format off */
    json_t *body = json_pack("{s:s, s:{s:s}, s:{s:o}, s:i, s:i}",
                             "name", name,
                             "labels", "managed-by", "berth",
                             "buildInfo", "dockerfileContent", json_text(dockerfile),
                             "autoStopInterval", ABANDONED_MINUTES,
                             "autoDeleteInterval", 0);
    /* clang-format on */
    const char *target = json_get_text(plan->options, "target");
    json_set_text(body, "target",
                  target != NULL ? target : provider_setting("DAYTONA_TARGET", NULL));
    rest_set_units(body, "cpu", plan->cpu_millis, 1000);
    rest_set_units(body, "memory", plan->memory_bytes, 1 << 30);
    rest_set_units(body, "disk", json_get_int(plan->options, "diskGb", 0), 1);
    return body;
}

/* An organisation's region may cap a sandbox's life, though nobody asked for that. */
static void learn_lifetime(struct provider_sandbox *sandbox, const json_t *started)
{
    int64_t from_ms;
    int64_t until_ms;
    if (timestamp_parse(json_get_text(started, "createdAt"), &from_ms) &&
        timestamp_parse(json_get_text(started, "autoDestroyAt"), &until_ms))
        rest_lower_lifetime(sandbox, (until_ms - from_ms) / 1000);
}

static int daytona_provision(struct provider_call *call, const struct provider_plan *plan,
                             struct provider_sandbox *sandbox, struct berth_error *err)
{
    AUTO(json_drop) json_t *body = describe(plan, sandbox->name);
    if (narrow(body, plan, err) < 0)
        return -1;
    AUTO(rest_close) struct rest api = {.call = call};
    open_sandboxes(&api);
    struct rest_request create = {"POST", .json = body, .timeout_s = REST_SLOW_S};
    AUTO(json_drop) json_t *created = rest_fetch(&api, &create, err);
    if (rest_take_id(sandbox, created, "id", err) < 0)
        return -1;

    rest_enter(&api, "/", sandbox->id);
    AUTO(json_drop) json_t *started = rest_await(&api, &states, err);
    const char *toolbox =
        started != NULL ? provider_need_text(started, "toolboxProxyUrl", err) : NULL;
    if (toolbox == NULL)
        return -1;
    json_set_text(sandbox->memo, "toolbox", toolbox);
    learn_lifetime(sandbox, started);
    return 0;
}

static int daytona_put(struct provider_call *call, struct provider_sandbox *sandbox,
                       const char *path, const struct buf *content, struct berth_error *err)
{
    AUTO(rest_close) struct rest toolbox = {.call = call};
    open_toolbox(&toolbox, sandbox);
    struct rest_upload upload = {
        .path = "/files/bulk-upload",
        .text_field = "files[0].path",
        .text = path,
        .file_field = "files[0].file",
        .content = content,
    };
    return rest_upload(&toolbox, &upload, err);
}

/* The toolbox takes a line for a shell, not words. */
static json_t *shell_line(const char *const *argv)
{
    AUTO(buf_free) struct buf line = {0};
    for (; *argv != NULL; argv++) {
        buf_add_text(&line, line.length > 0 ? " '" : "'");
        for (const char *c = *argv; *c != '\0'; c++) {
            if (*c == '\'')
                buf_add_text(&line, "'\\'");
            buf_add_char(&line, *c);
        }
        buf_add_char(&line, '\'');
    }
    return json_text(buf_text(&line));
}

static int daytona_exec(struct provider_call *call, struct provider_sandbox *sandbox,
                        const struct provider_command *command, struct provider_result *result,
                        struct berth_error *err)
{
    AUTO(rest_close) struct rest toolbox = {.call = call};
    open_toolbox(&toolbox, sandbox);
    /* clang-format off */
    AUTO(json_drop) json_t *body = json_pack("{s:o, s:o, s:i}",
                                             "command", shell_line(command->argv),
                                             "envs", rest_env(command->env),
                                             "timeout", command->timeout_s);
    /* clang-format on */
    struct rest_request request = {"POST", "/process/execute", body,
                                   .timeout_s = command->timeout_s + REST_GRACE_S};
    AUTO(json_drop) json_t *answer = rest_fetch(&toolbox, &request, err);
    if (answer == NULL)
        return -1;
    rest_take_output(result, answer, "result");
    return rest_take_status(result, answer, "exitCode", err);
}

static int daytona_keep_alive(struct provider_call *call, struct provider_sandbox *sandbox,
                              struct berth_error *err)
{
    AUTO(rest_close) struct rest api = {.call = call};
    open_sandbox(&api, sandbox);
    return rest_tell(&api, &(struct rest_request){"POST", "/last-activity", .repeatable = true},
                     err);
}

static int daytona_terminate(struct provider_call *call, struct provider_sandbox *sandbox,
                             struct berth_error *err)
{
    AUTO(rest_close) struct rest api = {.call = call};
    open_sandbox(&api, sandbox);
    return rest_delete(&api, NULL, err);
}

const struct provider daytona_provider = {
    .name = "daytona",
    .title = "Daytona",
    .summary = "a container at Daytona",
    .credentials = (const char *const[]){KEY, NULL},
    .options = (const struct provider_option[]){{"target", PROVIDER_TEXT},
                                                {"diskGb", PROVIDER_COUNT},
                                                {0}},
    .takes_image = true,
    .narrows_network = true,
    .token_lifetime_s = REST_WEEK_S,
    .keep_alive_s = KEEP_ALIVE_S,
    .check = daytona_check,
    .provision = daytona_provision,
    .put = daytona_put,
    .exec = daytona_exec,
    .keep_alive = daytona_keep_alive,
    .terminate = daytona_terminate,
};
