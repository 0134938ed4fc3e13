#include "tools/berth/target.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "proto/names.h"
#include "runtime/base/random.h"
#include "runtime/base/text.h"
#include "tools/berth/output.h"
#include "tools/berth/secrets.h"

#define DEFAULT_INSTANCE "default"

enum {
    SESSION_RANDOM_BYTES = 8
};

// clang-format off
const struct flag session_flag = {"session", .value = "ID",
    .help = "The session, which keeps its sandbox between commands"};
const struct flag runtime_flag = {"runtime", .value = "NAME",
    .help = "The AgentRuntime (default: the token's, or default)"};
const struct flag namespace_flag = {"namespace", 'n', .value = "NAME",
    .help = "The namespace (default: the token's, or default)"};
const struct flag handle_flag = {"handle", .value = "HANDLE",
    .help = "SANDBOX[/INSTANCE] (default: the registry's first)"};
const struct flag sandbox_flag = {"sandbox", .value = "NAME",
    .help = "The registry's sandbox (default: its first)"};
const struct flag sandboxes_flag = {"sandbox", .value = "NAME", .repeats = true,
    .help = "The registry's sandbox (default: its first)"};
const struct flag dir_flag = {"dir", .value = "PATH",
    .help = "Mount a directory read-write as the workspace"};
const struct flag from_flag = {"from", .value = "PATH",
    .help = "Start from a private copy of a directory"};
const struct flag ro_flag = {"ro", .value = "PATH", .repeats = true,
    .help = "Show a path read-only, such as a toolchain"};
const struct flag env_flag = {"env", .value = "NAME[=VALUE]", .repeats = true,
    .help = "Set a variable, or pass on yours"};
const struct flag allow_flag = {"allow", .value = "HOST[:PORT]", .repeats = true,
    .help = "Let it reach a host, or *.HOST, over HTTPS"};
const struct flag secret_flag = {"secret", .value = "HOST=SOURCE", .repeats = true,
    .help = "Allow a host, and add a credential for it"};
const struct flag writable_git_flag = {"writable-git",
    .help = "With --dir, let it change .git/config and .git/hooks"};
const struct flag launcher_flag = {"launcher", .value = "NAME",
    .help = "The launcher to use; see `berth launchers`"};
// clang-format on

/* The key. */

static char *make_handle(const char *name)
{
    return strchr(name, '/') != NULL ? mem_strdup(name) : mem_format("%s/" DEFAULT_INSTANCE, name);
}

static int parse_key(const struct args *args, struct target *out, struct berth_error *err)
{
    struct sandbox_key *key = &out->key;
    out->own_session = !args_has(args, &session_flag);
    out->runtime_chosen = args_has(args, &runtime_flag);
    key->namespace = mem_strdup(args_text(args, &namespace_flag, NULL));
    key->runtime = mem_strdup(args_text(args, &runtime_flag, BERTH_DEFAULT_NAME));
    key->session = mem_strdup(args_text(args, &session_flag, NULL));
    if (out->own_session) {
        AUTO(mem_free) char *id = random_hex(SESSION_RANDOM_BYTES);
        key->session = mem_format("%s-%s", args->command->name, id);
    }

    const char *sandbox = args_text(args, &sandbox_flag, args_text(args, &sandboxes_flag, NULL));
    const char *handle = args_text(args, &handle_flag, sandbox);
    if (handle != NULL)
        key->handle = make_handle(handle);
    if (sandbox_key_check(key, err) < 0)
        return usage_fail(err, "%s", err->message);
    return 0;
}

/* The overrides. */

/* Links are followed here, so the service sees what the caller sees. */
static char *resolve(const struct flag *flag, const char *path, struct berth_error *err)
{
    AUTO(mem_free) char *real = realpath(path, NULL);
    struct stat status;
    if (real == NULL || stat(real, &status) < 0)
        berth_fail_errno(err, BERTH_REASON_BAD_REQUEST, "--%s %s", flag->name, path);
    else if (flag != &ro_flag && !S_ISDIR(status.st_mode))
        berth_fail(err, BERTH_REASON_BAD_REQUEST, "--%s %s: not a directory", flag->name, path);
    else if (!text_is_utf8(real, strlen(real)))
        berth_fail(err, BERTH_REASON_BAD_REQUEST, "--%s %s: the path is not UTF-8; rename it",
                   flag->name, real);
    else
        return mem_take(&real);
    return NULL;
}

static int parse_directory(const struct args *args, const struct flag *flag, char **out,
                           struct berth_error *err)
{
    if (!args_has(args, flag))
        return 0;
    *out = resolve(flag, args_text(args, flag, NULL), err);
    return *out != NULL ? 0 : -1;
}

static int parse_ro(const struct strlist *paths, struct strlist *out, struct berth_error *err)
{
    for (size_t i = 0; i < paths->count; i++) {
        AUTO(mem_free) char *path = resolve(&ro_flag, paths->items[i], err);
        if (path == NULL)
            return -1;
        const char *given = paths->items[i];
        if (given[0] == '/' && !path_is_within(given, path))
            output_note("--ro %s is shown as %s", given, path);
        if (!strlist_has(out, path))
            strlist_add(out, path);
    }
    return 0;
}

/* Messages show only the name, since the value may be a secret. */
static int add_variable(const char *setting, struct strlist *out, struct berth_error *err)
{
    const char *equals = strchrnul(setting, '=');
    AUTO(mem_free) char *name = mem_strndup(setting, (size_t)(equals - setting));
    if (!name_is_env(name))
        return usage_fail(err, "--env: \"%s\" is not the name of a variable", name);
    const char *value = *equals == '=' ? equals + 1 : getenv(name);
    if (value == NULL)
        return usage_fail(err, "--env: %s is not set; export it, or write --env %s=VALUE", name,
                          name);
    if (!text_is_utf8(value, strlen(value)))
        return usage_fail(err, "--env: the value of %s is not UTF-8", name);
    strlist_addf(out, "%s=%s", name, value);
    return 0;
}

static int parse_egress(const struct args *args, struct overrides *out, struct berth_error *err)
{
    const struct strlist *hosts = args_list(args, &allow_flag);
    const struct strlist *secrets = args_list(args, &secret_flag);
    for (size_t i = 0; i < hosts->count; i++)
        if (egress_pattern_parse(hosts->items[i], &(struct egress_pattern){0}, err) < 0)
            return usage_fail(err, "--allow: %s", err->message);
    strlist_add_all(&out->allow, hosts);
    for (size_t i = 0; i < secrets->count; i++)
        if (secrets_add(secrets->items[i], &out->secrets, err) < 0)
            return -1;
    return overrides_check_env(out, err) < 0 ? usage_fail(err, "%s", err->message) : 0;
}

static int parse_overrides(const struct args *args, struct overrides *out, struct berth_error *err)
{
    out->launcher = mem_strdup(args_text(args, &launcher_flag, NULL));
    out->writable_git = args_has(args, &writable_git_flag);
    if (args_has(args, &dir_flag) && args_has(args, &from_flag))
        return usage_fail(err, "choose one: --dir works in place, and --from on a copy");
    if (out->writable_git && !args_has(args, &dir_flag))
        return usage_fail(err, "--writable-git needs --dir");

    const struct strlist *env = args_list(args, &env_flag);
    for (size_t i = 0; i < env->count; i++)
        if (add_variable(env->items[i], &out->env, err) < 0)
            return -1;
    if (parse_directory(args, &dir_flag, &out->dir, err) < 0 ||
        parse_directory(args, &from_flag, &out->from, err) < 0)
        return -1;
    return parse_ro(args_list(args, &ro_flag), &out->ro, err) < 0 ? -1
                                                                  : parse_egress(args, out, err);
}

int target_parse(const struct args *args, struct target *out, struct berth_error *err)
{
    return parse_key(args, out, err) < 0 ? -1 : parse_overrides(args, &out->overrides, err);
}

int target_parse_existing(const struct args *args, struct target *out, struct berth_error *err)
{
    if (!args_has(args, &session_flag))
        return usage_fail(err, "--session is required; `berth get claims` lists the sessions");
    return target_parse(args, out, err);
}

/* What the service knows. */

int target_resolve_runtime(struct target *target, const struct client *client,
                           struct berth_error *err)
{
    if (target->runtime_chosen || client->token == NULL)
        return 0;
    AUTO(json_drop) json_t *identity = NULL;
    if (client_call(client, "GET", "/v1/whoami", NULL, &identity, err) < 0)
        return -1;
    if (json_get_text(identity, "runtime") != NULL)
        mem_set(&target->key.runtime, json_get_text(identity, "runtime"));
    target->runtime_chosen = true;
    return 0;
}

int target_resolve(struct target *target, const struct client *client, struct berth_error *err)
{
    if (target_resolve_runtime(target, client, err) < 0)
        return -1;
    if (target->key.handle != NULL)
        return 0;

    AUTO(sandbox_listing_free) struct sandbox_listing listing = {0};
    if (client_list(client, &target->key, &listing, err) < 0)
        return -1;
    const struct listed_sandbox *first = sandbox_listing_find(&listing, NULL, err);
    if (first == NULL)
        return -1;
    target->key.handle = make_handle(first->name);
    return 0;
}

void target_free(struct target *target)
{
    sandbox_key_free(&target->key);
    overrides_free(&target->overrides);
}
