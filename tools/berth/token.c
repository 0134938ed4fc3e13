/* berth token */
#include <inttypes.h>

#include "proto/duration.h"
#include "tools/berth/commands.h"
#include "tools/berth/output.h"
#include "tools/berth/target.h"

// clang-format off
static const struct flag holder_flag = {"runtime", .value = "NAME",
    .help = "The AgentRuntime that the token acts as"};
static const struct flag ttl_flag = {"ttl", .value = "DURATION",
    .help = "How long it lasts, such as 90m or 7d"};
static const struct flag revoke_flag = {"revoke",
    .help = "Revoke all of that runtime's tokens instead"};
// clang-format on

static int read_ttl(const struct args *args, json_t *request, struct berth_error *err)
{
    const char *ttl = args_text(args, &ttl_flag, NULL);
    int64_t ms;
    if (ttl == NULL)
        return 0;
    if (args_has(args, &revoke_flag))
        return usage_fail(err, "--revoke takes no --ttl");
    if (!duration_parse(ttl, &ms) || ms == 0)
        return usage_fail(err, "--ttl takes a duration such as 30s or 7d, not \"%s\"", ttl);
    json_object_set_new(request, "ttlSeconds", json_real((double)ms / 1000));
    return 0;
}

static json_t *read_request(const struct args *args, struct berth_error *err)
{
    AUTO(sandbox_key_free) struct sandbox_key key = {0};
    mem_set(&key.namespace, args_text(args, &namespace_flag, NULL));
    mem_set(&key.runtime, args_text(args, &holder_flag, NULL));
    AUTO(json_drop) json_t *request = sandbox_key_encode(&key);
    if (key.runtime == NULL)
        usage_fail(err, "--runtime is required; `berth get runtimes` lists them");
    else if (sandbox_key_check(&key, err) < 0)
        usage_fail(err, "%s", err->message);
    else if (read_ttl(args, request, err) == 0)
        return mem_take(&request);
    return NULL;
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
    bool revokes = args_has(args, &revoke_flag);
    const char *path = revokes ? "/v1/tokens/revoke" : "/v1/tokens";
    AUTO(json_drop) json_t *request = read_request(args, err);
    AUTO(client_close) struct client client = {0};
    AUTO(json_drop) json_t *answer = NULL;
    if (request == NULL || client_open(&client, err) < 0 ||
        client_call(&client, "POST", path, mem_take(&request), &answer, err) < 0)
        return -1;

    if (output_wants_json(args)) {
        output_json(answer);
    } else if (revokes) {
        int64_t count = json_get_int(answer, "revoked", 0);
        output_line("revoked %" PRId64 " token%s", count, count == 1 ? "" : "s");
    } else {
        return print_token(answer, err);
    }
    return 0;
}

const struct command token_command = {
    .name = "token",
    .summary = "Make a bearer token for one runtime, or revoke its tokens",
    .synopsis = "--runtime NAME [FLAGS]",
    .description = "A caller on the service's TCP address needs one, as BERTH_TOKEN or in an\n"
                   "Authorization header. The service keeps only its digest.\n",
    .examples = "berth token --runtime default --ttl 12h > token\n"
                "berth token --runtime default --revoke\n",
    .flags = (const struct flag *const[]){&holder_flag, &namespace_flag, &ttl_flag, &revoke_flag,
                                          &output_flag, NULL},
    .run = run,
};
