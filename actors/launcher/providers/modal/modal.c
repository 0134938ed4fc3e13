/* A sandbox's life, on the backend that Modal calls V2. */
#include "actors/launcher/providers/modal/modal.h"

#include <sys/socket.h>

#include "actors/launcher/providers/rest.h"

enum {
    /* AppGetOrCreate */
    APP_NAME = 1,
    APP_ENVIRONMENT = 2,
    APP_CREATION = 3,
    APP_ID = 1,
    /* SandboxCreateV2 */
    CREATE_APP = 1,
    CREATE_DEFINITION = 2,
    /* Sandbox */
    DEFINITION_COMMAND = 1,
    DEFINITION_IMAGE = 3,
    DEFINITION_RESOURCES = 5,
    DEFINITION_TIMEOUT = 7,
    DEFINITION_NETWORK = 22,
    DEFINITION_NAME = 30,
    /* Resources */
    MEMORY_MB = 2,
    MILLI_CPU = 3,
    MEMORY_MB_MAX = 5,
    MILLI_CPU_MAX = 7,
    /* NetworkAccess */
    NETWORK_TYPE = 1,
    NETWORK_CIDRS = 2,
    NETWORK_DOMAINS = 3,
    /* SandboxGetTaskIdV2 */
    TASK_TIMEOUT = 2,
    TASK_ID = 1,
    TASK_RESULT = 2,
    /* SandboxGetFromNameV2 */
    FIND_NAME = 1,
    FIND_ENVIRONMENT = 2,
    FIND_APP = 3,
    /* Whichever request or answer names a sandbox */
    SANDBOX_ID = 1,
};

enum {
    CREATE_IF_MISSING = 1,
    NETWORK_OPEN = 1,
    NETWORK_ALLOWLIST = 3,
    HTTPS_PORT = 443,
    MIB = 1 << 20,
    CREATE_S = 180,
    TASK_WAIT_S = 10,
};

static int prepare(struct provider_call *call, const struct provider_plan *plan,
                   struct provider_sandbox *sandbox, struct berth_error *err)
{
    for (size_t i = 0; i < plan->allowed_count; i++) {
        const struct endpoint *each = &plan->allowed[i];
        if (rest_host_family(each->host) == AF_UNSPEC && each->port != HTTPS_PORT)
            return rest_refuse_host(each, "Modal allows a name only for TLS on port 443", err);
    }
    AUTO(rpc_close) struct rpc client = {0};
    AUTO(rpc_request_free) struct rpc_request get = {"AppGetOrCreate", .repeatable = true};
    protobuf_add_text(&get.message, APP_NAME, MODAL_APP);
    protobuf_add_text(&get.message, APP_ENVIRONMENT, modal_environment());
    protobuf_add_number(&get.message, APP_CREATION, CREATE_IF_MISSING);
    if (modal_connect(&client, call, err) < 0 || rpc_send(&client, &get, err) < 0)
        return -1;
    AUTO(mem_free) char *app = rpc_need_text(get.reply, APP_ID, "app_id", err);
    AUTO(mem_free)
    char *image = app != NULL ? modal_build_image(&client, app, plan->image, err) : NULL;
    if (image == NULL)
        return -1;
    json_set_text(sandbox->memo, "app", app);
    json_set_text(sandbox->memo, "image", image);
    return 0;
}

/* A request alone is a floor, above which Modal lets a sandbox grow, and bills it. */
static void add_resources(struct buf *out, const struct provider_plan *plan)
{
    size_t resources = protobuf_open(out, DEFINITION_RESOURCES);
    if (plan->memory_bytes > 0) {
        uint64_t megabytes = ((uint64_t)plan->memory_bytes + MIB - 1) / MIB;
        protobuf_add_number(out, MEMORY_MB, megabytes);
        protobuf_add_number(out, MEMORY_MB_MAX, megabytes);
    }
    if (plan->cpu_millis > 0) {
        protobuf_add_number(out, MILLI_CPU, (uint64_t)plan->cpu_millis);
        protobuf_add_number(out, MILLI_CPU_MAX, (uint64_t)plan->cpu_millis);
    }
    protobuf_close(out, resources);
}

static void add_network(struct buf *out, const struct provider_plan *plan)
{
    size_t network = protobuf_open(out, DEFINITION_NETWORK);
    protobuf_add_number(out, NETWORK_TYPE,
                        plan->allowed_count > 0 ? NETWORK_ALLOWLIST : NETWORK_OPEN);
    for (size_t i = 0; i < plan->allowed_count; i++) {
        const char *host = plan->allowed[i].host;
        int family = rest_host_family(host);
        if (family == AF_UNSPEC) {
            protobuf_add_text(out, NETWORK_DOMAINS, host);
        } else {
            AUTO(mem_free) char *cidr = mem_format("%s/%d", host, family == AF_INET ? 32 : 128);
            protobuf_add_text(out, NETWORK_CIDRS, cidr);
        }
    }
    protobuf_close(out, network);
}

static void add_definition(struct buf *out, const struct provider_plan *plan,
                           const struct provider_sandbox *sandbox)
{
    size_t definition = protobuf_open(out, CREATE_DEFINITION);
    protobuf_add_texts(out, DEFINITION_COMMAND, (const char *[]){"sleep", "infinity", NULL});
    protobuf_add_text(out, DEFINITION_IMAGE, json_get_text(sandbox->memo, "image"));
    add_resources(out, plan);
    protobuf_add_number(out, DEFINITION_TIMEOUT, (uint64_t)plan->lifetime_s);
    add_network(out, plan);
    protobuf_add_text(out, DEFINITION_NAME, sandbox->name);
    protobuf_close(out, definition);
}

static int await_task(const struct rpc *client, struct provider_sandbox *sandbox,
                      struct berth_error *err)
{
    AUTO(rpc_request_free) struct rpc_request get = {"SandboxGetTaskIdV2", .repeatable = true};
    protobuf_add_text(&get.message, SANDBOX_ID, sandbox->id);
    protobuf_add_float(&get.message, TASK_TIMEOUT, TASK_WAIT_S);
    for (unsigned round = 0; rpc_send(client, &get, err) == 0; round++) {
        struct protobuf result = protobuf_get_message(get.reply, TASK_RESULT);
        if (result.bytes != NULL)
            return modal_fail_result(result, "the sandbox ended before it was ready", err);
        AUTO(mem_free) char *task = protobuf_get_text(get.reply, TASK_ID);
        json_set_text(sandbox->memo, "task", task);
        if (task != NULL)
            return 0;
        if (provider_pause(client->call, round, err) < 0)
            break;
    }
    return -1;
}

static int provision(struct provider_call *call, const struct provider_plan *plan,
                     struct provider_sandbox *sandbox, struct berth_error *err)
{
    AUTO(rpc_close) struct rpc client = {0};
    AUTO(rpc_request_free) struct rpc_request create = {"SandboxCreateV2", .timeout_s = CREATE_S};
    protobuf_add_text(&create.message, CREATE_APP, json_get_text(sandbox->memo, "app"));
    add_definition(&create.message, plan, sandbox);
    if (modal_connect(&client, call, err) < 0 || rpc_send(&client, &create, err) < 0)
        return -1;
    sandbox->id = rpc_need_text(create.reply, SANDBOX_ID, "sandbox_id", err);
    return sandbox->id != NULL ? await_task(&client, sandbox, err) : -1;
}

/* Leaves the id NULL if nothing of that name is running. */
static int find_by_name(const struct rpc *client, struct provider_sandbox *sandbox,
                        struct berth_error *err)
{
    AUTO(rpc_request_free)
    struct rpc_request find = {"SandboxGetFromNameV2", .repeatable = true, .if_found = true};
    protobuf_add_text(&find.message, FIND_NAME, sandbox->name);
    protobuf_add_text(&find.message, FIND_ENVIRONMENT, modal_environment());
    protobuf_add_text(&find.message, FIND_APP, MODAL_APP);
    if (rpc_send(client, &find, err) < 0)
        return -1;
    if (find.reply.bytes == NULL)
        return 0;
    sandbox->id = rpc_need_text(find.reply, SANDBOX_ID, "sandbox_id", err);
    return sandbox->id != NULL ? 0 : -1;
}

static int terminate(struct provider_call *call, struct provider_sandbox *sandbox,
                     struct berth_error *err)
{
    AUTO(rpc_close) struct rpc client = {0};
    if (modal_connect(&client, call, err) < 0 ||
        (sandbox->id == NULL && find_by_name(&client, sandbox, err) < 0))
        return -1;
    if (sandbox->id == NULL)
        return 0;
    AUTO(rpc_request_free)
    struct rpc_request end = {"SandboxTerminateV2", .repeatable = true, .if_found = true};
    protobuf_add_text(&end.message, SANDBOX_ID, sandbox->id);
    return rpc_send(&client, &end, err);
}

const struct provider modal_provider = {
    .name = "modal",
    .title = "Modal",
    .summary = "a sandbox at Modal",
    .credentials = (const char *const[]){"MODAL_TOKEN_ID", "MODAL_TOKEN_SECRET", NULL},
    .takes_image = true,
    .narrows_network = true,
    .lifetime_s = 24 * 60 * 60L,
    .prepare = prepare,
    .provision = provision,
    .put = modal_put,
    .exec = modal_exec,
    .terminate = terminate,
};
