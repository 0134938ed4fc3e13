/* A sandbox's life. The gateway knows it by its name, except when it runs a command. */
#include "actors/launcher/providers/openshell/openshell.h"

enum {
    /* CreateSandboxRequest */
    CREATE_SPEC = 1,
    CREATE_NAME = 2,
    CREATE_WORKSPACE = 5,
    /* GetSandboxRequest and DeleteSandboxRequest */
    NAMED_NAME = 1,
    NAMED_WORKSPACE = 2,
    /* SandboxResponse, and what it holds */
    RESPONSE_SANDBOX = 1,
    SANDBOX_METADATA = 1,
    SANDBOX_STATUS = 3,
    METADATA_ID = 1,
    STATUS_CONDITIONS = 5,
    STATUS_PHASE = 6,
    CONDITION_MESSAGE = 4,
};

enum {
    PHASE_READY = 2,
    PHASE_ERROR = 3,
    PHASE_DELETING = 4,
    PHASE_STOPPED = 7,
    CREATE_S = 180,
};

static const char *workspace(void)
{
    return provider_setting("OPENSHELL_WORKSPACE", NULL);
}

static struct rpc_request request_about(const struct provider_sandbox *sandbox, const char *method)
{
    struct rpc_request request = {method, .repeatable = true};
    protobuf_add_text(&request.message, NAMED_NAME, sandbox->name);
    protobuf_add_text(&request.message, NAMED_WORKSPACE, workspace());
    return request;
}

static int check(const struct sandbox_class *class UNUSED, const json_t *options,
                 struct berth_error *err)
{
    if (json_get_bool(options, "openNetwork", false))
        return berth_fail(err, BERTH_REASON_CLASS_REFUSED,
                          "a policy of OpenShell's cannot allow every host; remove "
                          "provider.openNetwork");
    return 0;
}

/* Looks for a sandbox that is not there yet. A gateway that is down, or refuses the credentials, so
 * fails the launch while there is nothing to clean up. */
static int prepare(struct provider_call *call, const struct provider_plan *plan UNUSED,
                   struct provider_sandbox *sandbox, struct berth_error *err)
{
    AUTO(rpc_close) struct rpc gateway = {0};
    AUTO(rpc_request_free) struct rpc_request get = request_about(sandbox, "GetSandbox");
    get.if_found = true;
    return openshell_connect(&gateway, call, err) < 0 ? -1 : rpc_send(&gateway, &get, err);
}

static int fail_status(struct protobuf status, struct berth_error *err)
{
    struct protobuf latest = {0};
    for (struct protobuf each; (each = protobuf_next(&status, STATUS_CONDITIONS)).bytes != NULL;) {
        struct protobuf message = protobuf_get_bytes(each, CONDITION_MESSAGE);
        if (message.length > 0)
            latest = message;
    }
    AUTO(mem_free) char *words = provider_quote(latest.bytes, latest.length);
    return berth_fail(err, BERTH_REASON_LAUNCH_FAILED, "the sandbox ended before it was ready: %s",
                      words);
}

static int await_ready(const struct rpc *gateway, const struct provider_sandbox *sandbox,
                       struct berth_error *err)
{
    AUTO(rpc_request_free) struct rpc_request get = request_about(sandbox, "GetSandbox");
    for (unsigned round = 0; rpc_send(gateway, &get, err) == 0; round++) {
        struct protobuf status =
            protobuf_get_message(protobuf_get_message(get.reply, RESPONSE_SANDBOX), SANDBOX_STATUS);
        uint64_t phase = protobuf_get_number(status, STATUS_PHASE);
        if (phase == PHASE_READY)
            return 0;
        if (phase == PHASE_ERROR || phase == PHASE_DELETING || phase == PHASE_STOPPED)
            return fail_status(status, err);
        if (provider_pause(gateway->call, round, err) < 0)
            break;
    }
    return -1;
}

static int provision(struct provider_call *call, const struct provider_plan *plan,
                     struct provider_sandbox *sandbox, struct berth_error *err)
{
    AUTO(rpc_request_free) struct rpc_request create = {"CreateSandbox", .timeout_s = CREATE_S};
    size_t spec = protobuf_open(&create.message, CREATE_SPEC);
    openshell_add_spec(&create.message, plan);
    protobuf_close(&create.message, spec);
    protobuf_add_text(&create.message, CREATE_NAME, sandbox->name);
    protobuf_add_text(&create.message, CREATE_WORKSPACE, workspace());

    AUTO(rpc_close) struct rpc gateway = {0};
    if (openshell_connect(&gateway, call, err) < 0 || rpc_send(&gateway, &create, err) < 0)
        return -1;
    struct protobuf made = protobuf_get_message(create.reply, RESPONSE_SANDBOX);
    sandbox->id =
        rpc_need_text(protobuf_get_message(made, SANDBOX_METADATA), METADATA_ID, "id", err);
    return sandbox->id != NULL ? await_ready(&gateway, sandbox, err) : -1;
}

static int terminate(struct provider_call *call, struct provider_sandbox *sandbox,
                     struct berth_error *err)
{
    AUTO(rpc_close) struct rpc gateway = {0};
    AUTO(rpc_request_free) struct rpc_request end = request_about(sandbox, "DeleteSandbox");
    end.if_found = true;
    return openshell_connect(&gateway, call, err) < 0 ? -1 : rpc_send(&gateway, &end, err);
}

const struct provider openshell_provider = {
    .name = "openshell",
    .title = "OpenShell",
    .summary = "a sandbox of an NVIDIA OpenShell gateway",
    .takes_image = true,
    .narrows_network = true,
    .token_lifetime_s = 7 * 24 * 60 * 60L,
    .check = check,
    .prepare = prepare,
    .provision = provision,
    .put = openshell_put,
    .exec = openshell_exec,
    .terminate = terminate,
};
