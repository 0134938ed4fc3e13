/* berth sandbox create and berth sandbox connect */
#include <unistd.h>

#include "runtime/base/text.h"
#include "tools/berth/commands.h"
#include "tools/berth/output.h"
#include "tools/berth/target.h"

// clang-format off
static const struct flag provider_flag = {"provider", .value = "NAME",
    .help = "A remote launcher; see `berth launchers`"};
static const struct flag repo_flag = {"repo", .value = "URL",
    .help = "For create: a git repository to clone as the workspace"};
// clang-format on

static int create(const struct args *args, const struct client *client, struct target *target,
                  struct berth_error *err)
{
    if (!target->own_session || args->operands.count > 1)
        return usage_fail(err, "create makes up its own session, and runs no command");
    if (target_resolve_runtime(target, client, err) < 0)
        return -1;
    json_t *body = json_pack("{s:s, s:s}", "host_type", "managed", "runtime", target->key.runtime);
    json_set_text(body, "namespace", target->key.namespace);
    json_set_text(body, "provider", args_text(args, &provider_flag, NULL));
    json_set_text(body, "repo", args_text(args, &repo_flag, NULL));
    AUTO(json_drop) json_t *answer = NULL;
    if (client_call(client, "POST", "/v1/sessions", body, &answer, err) < 0)
        return -1;
    const char *session = json_get_text(answer, "session");
    if (output_wants_json(args))
        output_json(answer);
    else
        output_line("%s", session != NULL ? session : "");
    return 0;
}

/* The one host that the flags leave. Only the service's owner can list them. */
static const json_t *choose(const struct args *args, const json_t *hosts, struct berth_error *err)
{
    const char *provider = args_text(args, &provider_flag, NULL);
    const char *session = args_text(args, &session_flag, NULL);
    const char *runtime = args_text(args, &runtime_flag, NULL);
    const char *namespace = args_text(args, &namespace_flag, BERTH_DEFAULT_NAME);
    const json_t *chosen = NULL;
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(hosts); i++) {
        const json_t *host = json_array_get(hosts, i);
        const json_t *spec = json_object_get(host, "spec");
        const json_t *status = json_object_get(host, "status");
        if (json_get_bool(status, "hasWork", false) &&
            text_equal(json_get_text(json_object_get(host, "metadata"), "namespace"), namespace) &&
            (provider == NULL || text_equal(json_get_text(status, "provider"), provider)) &&
            (session == NULL || text_equal(json_get_text(spec, "session"), session)) &&
            (runtime == NULL || text_equal(json_get_text(spec, "runtime"), runtime))) {
            chosen = spec;
            count++;
        }
    }
    if (count == 1)
        return chosen;
    berth_fail(err, BERTH_REASON_BAD_REQUEST, "%s; see `berth get hosts`",
               count == 0 ? "no such host is running; make one with `berth sandbox create`"
                          : "several hosts fit; choose one with --session");
    return NULL;
}

static int attach(const struct args *args, const struct client *client, struct berth_error *err)
{
    if (args_has(args, &repo_flag))
        return usage_fail(err, "--repo is for create");
    AUTO(json_drop) json_t *listing = NULL;
    if (client_call(client, "GET", "/v1/resources/hosts", NULL, &listing, err) < 0)
        return -1;
    const json_t *host = choose(args, json_object_get(listing, "items"), err);
    if (host == NULL)
        return -1;

    AUTO(strlist_free) struct strlist argv = {0};
    strlist_add(&argv, "berth");
    strlist_add(&argv, "run");
    strlist_addf(&argv, "--namespace=%s", args_text(args, &namespace_flag, BERTH_DEFAULT_NAME));
    strlist_addf(&argv, "--runtime=%s", json_get_text(host, "runtime"));
    strlist_addf(&argv, "--session=%s", json_get_text(host, "session"));
    strlist_addf(&argv, "--sandbox=%s", json_get_text(host, "handle"));
    strlist_add(&argv, "--");
    for (size_t i = 1; i < args->operands.count; i++)
        strlist_add(&argv, args->operands.items[i]);
    if (args->operands.count == 1)
        strlist_add(&argv, "sh");
    execv("/proc/self/exe", argv.items);
    return berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot start `berth run`");
}

static int run(const struct args *args, struct berth_error *err)
{
    const char *verb = args->operands.items[0];
    if (!text_equal(verb, "create") && !text_equal(verb, "connect"))
        return usage_fail(err, "give create or connect, not \"%s\"", verb);
    AUTO(target_free) struct target target = {0};
    AUTO(client_close) struct client client = {0};
    if (target_parse(args, &target, err) < 0 || client_open(&client, err) < 0)
        return -1;
    return text_equal(verb, "create") ? create(args, &client, &target, err)
                                      : attach(args, &client, err);
}

const struct command sandbox_command = {
    .name = "sandbox",
    .summary = "Put a host into a provider's sandbox, or enter one",
    .synopsis = "create|connect [FLAGS] [-- COMMAND...]",
    .description =
        "create makes a session at a remote provider, and prints its name once its host\n"
        "is online. connect runs a command there, or a shell. `berth release` ends it.\n"
        "The service needs --public-url, and the provider's credentials.\n",
    .examples = "berth sandbox create --provider daytona\n"
                "berth sandbox connect --provider daytona -- uname -a\n",
    .flags = (const struct flag *const[]){&provider_flag, &repo_flag, TARGET_SESSION_FLAGS,
                                          &output_flag, NULL},
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .operand_words = "create connect",
    .run = run,
};
