/* berth token */
#include <inttypes.h>

#include "proto/api/exchange.h"
#include "proto/duration.h"
#include "proto/omnia.h"
#include "tools/berth/commands.h"
#include "tools/berth/output.h"
#include "tools/berth/target.h"

// clang-format off
static const struct flag holder_flag = {"runtime", .value = "NAME",
    .help = "The AgentRuntime that the token acts as, or that the user talks to"};
static const struct flag ttl_flag = {"ttl", .value = "DURATION",
    .help = "How long it lasts, such as 90m or 7d (default 1d; with --user, 5m)"};
static const struct flag revoke_flag = {"revoke",
    .help = "Revoke all of that runtime's tokens instead"};
static const struct flag user_flag = {"user", .value = "NAME",
    .help = "Make a dashboard's JWT for this person instead"};
static const struct flag role_flag = {"role", .value = "ROLE",
    .help = "Their role in the runtime's Workspace: viewer, editor or owner"};
static const struct flag conversation_flag = {"session", .value = "ID",
    .help = "The one conversation that their token is good for"};
static const struct flag delegation_flag = {"delegation",
    .help = "Print the delegation token that is minted from their JWT"};
static const struct flag rotate_flag = {"rotate-keys",
    .help = "Sign people's tokens with a new key, and keep only the last one"};
// clang-format on

static int check_flags(const struct args *args, struct berth_error *err)
{
    static const struct {
        const struct flag *flag, *other;
        bool needs; /* Or else excludes. */
    } rules[] = {
        {&revoke_flag, &ttl_flag, false},       {&revoke_flag, &user_flag, false},
        {&rotate_flag, &holder_flag, false},    {&rotate_flag, &ttl_flag, false},
        {&rotate_flag, &revoke_flag, false},    {&rotate_flag, &user_flag, false},
        {&user_flag, &role_flag, true},         {&role_flag, &user_flag, true},
        {&conversation_flag, &user_flag, true}, {&delegation_flag, &conversation_flag, true},
    };
    for (size_t i = 0; i < COUNT(rules); i++) {
        if (args_has(args, rules[i].flag) && args_has(args, rules[i].other) != rules[i].needs)
            return usage_fail(err, "--%s %s --%s", rules[i].flag->name,
                              rules[i].needs ? "needs" : "takes no", rules[i].other->name);
    }
    if (!args_has(args, &holder_flag) && !args_has(args, &rotate_flag))
        return usage_fail(err, "--runtime is required; `berth get runtimes` lists them");
    return 0;
}

static json_t *read_request(const struct args *args, struct sandbox_key *key,
                            struct berth_error *err)
{
    mem_set(&key->namespace, args_text(args, &namespace_flag, NULL));
    mem_set(&key->runtime, args_text(args, &holder_flag, NULL));
    mem_set(&key->session, args_text(args, &conversation_flag, NULL));
    const char *ttl = args_text(args, &ttl_flag, NULL);
    int64_t ms = 0;
    if (check_flags(args, err) < 0)
        return NULL;
    if (sandbox_key_check(key, err) < 0) {
        usage_fail(err, "%s", err->message);
        return NULL;
    }
    if (ttl != NULL && (!duration_parse(ttl, &ms) || ms == 0)) {
        usage_fail(err, "--ttl takes a duration such as 30s or 7d, not \"%s\"", ttl);
        return NULL;
    }

    json_t *request = sandbox_key_encode(key);
    json_set_text(request, "user", args_text(args, &user_flag, NULL));
    json_set_text(request, "role", args_text(args, &role_flag, NULL));
    if (ttl != NULL)
        json_object_set_new(request, "ttlSeconds", json_real((double)ms / 1000));
    return request;
}

static const char *path_for(const struct args *args)
{
    if (args_has(args, &rotate_flag))
        return "/v1/delegation/rotate";
    if (args_has(args, &user_flag))
        return "/v1/delegation/users";
    return args_has(args, &revoke_flag) ? "/v1/tokens/revoke" : "/v1/tokens";
}

/* Replaces the token in `answer` with its delegation token, which expires with it. */
static int delegate(const struct client *client, const struct sandbox_key *key, json_t *answer,
                    struct berth_error *err)
{
    const struct exchange_request request = {*key, (char *)json_get_text(answer, "token"),
                                             OMNIA_SANDBOX_AUDIENCE};
    AUTO(json_drop) json_t *minted = NULL;
    if (client_call(client, "POST", EXCHANGE_PATH, exchange_request_encode(&request), &minted,
                    err) < 0)
        return -1;
    const char *token = exchange_answer_token(minted, err);
    json_set_text(answer, "token", token);
    return token != NULL ? 0 : -1;
}

static int print_token(const json_t *answer, struct berth_error *err)
{
    const char *token = json_get_text(answer, "token");
    const char *expiry = json_get_text(answer, "expiresAt");
    if (token == NULL || expiry == NULL)
        return berth_fail(err, BERTH_REASON_INTERNAL, "the service's answer holds no token");
    output_line("%s", token);
    output_progress("it expires at %s, and cannot be shown again", expiry);
    return 0;
}

static int run(const struct args *args, struct berth_error *err)
{
    AUTO(sandbox_key_free) struct sandbox_key key = {0};
    AUTO(json_drop) json_t *request = read_request(args, &key, err);
    AUTO(client_close) struct client client = {0};
    AUTO(json_drop) json_t *answer = NULL;
    if (request == NULL || client_open(&client, err) < 0 ||
        client_call(&client, "POST", path_for(args), mem_take(&request), &answer, err) < 0 ||
        (args_has(args, &delegation_flag) && delegate(&client, &key, answer, err) < 0))
        return -1;

    if (output_wants_json(args)) {
        output_json(answer);
    } else if (args_has(args, &rotate_flag)) {
        output_line("a new key signs from now on");
    } else if (args_has(args, &revoke_flag)) {
        int64_t count = json_get_int(answer, "revoked", 0);
        output_line("revoked %" PRId64 " token%s", count, count == 1 ? "" : "s");
    } else {
        return print_token(answer, err);
    }
    return 0;
}

const struct command token_command = {
    .name = "token",
    .summary = "Make a token for a runtime or a person, or revoke tokens",
    .synopsis = "--runtime NAME [FLAGS]",
    .description = "A caller on the service's TCP address needs a runtime's token, as\n"
                   "BERTH_TOKEN or in an Authorization header. The service keeps only its\n"
                   "digest. With --user, berth stands in for a dashboard, so that a person\n"
                   "can lend a sandbox a directory.\n",
    .examples = "berth token --runtime default --ttl 12h > token\n"
                "berth token --runtime default --revoke\n"
                "berth token --user alice --role editor --runtime default --session s\n",
    .flags = (const struct flag *const[]){&holder_flag, &namespace_flag, &ttl_flag, &revoke_flag,
                                          &user_flag, &role_flag, &conversation_flag,
                                          &delegation_flag, &rotate_flag, &output_flag, NULL},
    .run = run,
};
