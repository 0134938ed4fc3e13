/* Commands, through the router. An exec's id and its offsets make every call safe to repeat. */
#include "actors/launcher/providers/modal/modal.h"

#include <string.h>

#include "runtime/base/random.h"

enum {
    /* SandboxGetCommandRouterAccess */
    ACCESS_SANDBOX = 1,
    ACCESS_JWT = 1,
    ACCESS_URL = 2,
    ACCESS_ADDRESS = 3,
    /* Each of the router's requests */
    TASK_ID = 1,
    EXEC_ID = 2,
    /* TaskExecStart */
    START_ARGS = 3,
    START_STDOUT = 4,
    START_STDERR = 5,
    START_TIMEOUT = 6,
    START_SECRETS = 13,
    /* SecretSource, StringMap, and its entry */
    SOURCE_ENV = 2,
    MAP_CONTENTS = 1,
    ENTRY_KEY = 1,
    ENTRY_VALUE = 2,
    /* TaskExecStdinWrite */
    WRITE_OFFSET = 3,
    WRITE_DATA = 4,
    WRITE_EOF = 5,
    /* TaskExecStdioRead */
    READ_DESCRIPTOR = 4,
    READ_DATA = 1,
    /* TaskExecWait */
    WAIT_CODE = 1,
    WAIT_SIGNAL = 2,
};

enum {
    OUTPUT_PIPED = 1,
    DESCRIPTOR_STDOUT = 0,
    DESCRIPTOR_STDERR = 1,
    PIECE_SIZE = 1 << 20,
    UPLOAD_S = 180,
};

struct exec {
    struct rpc router;
    const char *task;
    char *id;
    int timeout_s;
};

static void exec_close(struct exec *exec)
{
    rpc_close(&exec->router);
    mem_free(&exec->id);
}

/* With a worker's address, the URL's host is only the name on its certificate. */
static int aim(struct rpc *router, struct protobuf access, struct berth_error *err)
{
    AUTO(mem_free) char *url = rpc_need_text(access, ACCESS_URL, "url", err);
    AUTO(endpoint_free) struct endpoint endpoint = {0};
    if (url == NULL)
        return -1;
    if (endpoint_parse(url, &endpoint, NULL) < 0 || !endpoint.tls)
        return berth_fail(err, BERTH_REASON_BAD_ANSWER,
                          "the answer is garbled: the router's URL is not an https one");
    AUTO(mem_free) char *address = protobuf_get_text(access, ACCESS_ADDRESS);
    router->url =
        address != NULL ? mem_format("https://%s:%u", address, endpoint.port) : mem_take(&url);
    router->server_name = address != NULL ? mem_take(&endpoint.host) : NULL;
    return 0;
}

static int find_router(struct rpc *router, struct provider_call *call, const char *sandbox_id,
                       struct berth_error *err)
{
    AUTO(rpc_close) struct rpc client = {0};
    AUTO(rpc_request_free)
    struct rpc_request get = {"SandboxGetCommandRouterAccess", .repeatable = true};
    protobuf_add_text(&get.message, ACCESS_SANDBOX, sandbox_id);
    if (modal_connect(&client, call, err) < 0 || rpc_send(&client, &get, err) < 0)
        return -1;
    AUTO(mem_free) char *jwt = rpc_need_text(get.reply, ACCESS_JWT, "jwt", err);
    if (jwt == NULL)
        return -1;
    router->call = call;
    router->service = "modal.task_command_router.TaskCommandRouter";
    AUTO(mem_free) char *bearer = mem_format("Bearer %s", jwt);
    rpc_add_metadata(router, "authorization", bearer);
    return aim(router, get.reply, err);
}

static struct rpc_request request_about(const struct exec *exec, const char *method)
{
    struct rpc_request request = {method, .timeout_s = exec->timeout_s + RPC_GRACE_S,
                                  .repeatable = true};
    protobuf_add_text(&request.message, TASK_ID, exec->task);
    protobuf_add_text(&request.message, EXEC_ID, exec->id);
    return request;
}

/* A random UUID, as Modal's own clients choose. */
static char *new_exec_id(void)
{
    AUTO(mem_free) char *hex = random_hex(15);
    return mem_format("%.8s-%.4s-4%.3s-8%.3s-%.12s", hex, hex + 8, hex + 12, hex + 15, hex + 18);
}

static void add_environment(struct buf *out, const char *const *env)
{
    size_t source = protobuf_open(out, START_SECRETS);
    size_t map = protobuf_open(out, SOURCE_ENV);
    for (; *env != NULL; env++) {
        size_t name_length = strcspn(*env, "=");
        size_t entry = protobuf_open(out, MAP_CONTENTS);
        protobuf_add_bytes(out, ENTRY_KEY, *env, name_length);
        protobuf_add_text(out, ENTRY_VALUE, *env + name_length + 1);
        protobuf_close(out, entry);
    }
    protobuf_close(out, map);
    protobuf_close(out, source);
}

static int begin(struct exec *exec, struct provider_call *call,
                 const struct provider_sandbox *sandbox, const struct provider_command *command,
                 struct berth_error *err)
{
    exec->task = json_get_text(sandbox->memo, "task");
    exec->id = new_exec_id();
    exec->timeout_s = command->timeout_s;
    if (find_router(&exec->router, call, sandbox->id, err) < 0)
        return -1;
    AUTO(rpc_request_free) struct rpc_request start = request_about(exec, "TaskExecStart");
    protobuf_add_texts(&start.message, START_ARGS, command->argv);
    protobuf_add_number(&start.message, START_STDOUT, OUTPUT_PIPED);
    protobuf_add_number(&start.message, START_STDERR, OUTPUT_PIPED);
    protobuf_add_number(&start.message, START_TIMEOUT, (uint64_t)command->timeout_s);
    if (command->env != NULL && command->env[0] != NULL)
        add_environment(&start.message, command->env);
    return rpc_send(&exec->router, &start, err);
}

static int write_input(const struct exec *exec, const struct buf *input, struct berth_error *err)
{
    for (size_t offset = 0; offset <= input->length; offset += PIECE_SIZE) {
        size_t left = input->length - offset;
        AUTO(rpc_request_free) struct rpc_request write = request_about(exec, "TaskExecStdinWrite");
        protobuf_add_number(&write.message, WRITE_OFFSET, offset);
        protobuf_add_bytes(&write.message, WRITE_DATA, buf_text(input) + offset,
                           left < PIECE_SIZE ? left : PIECE_SIZE);
        protobuf_add_number(&write.message, WRITE_EOF, left < PIECE_SIZE);
        if (rpc_send(&exec->router, &write, err) < 0)
            return -1;
    }
    return 0;
}

static int read_output(const struct exec *exec, uint64_t descriptor, struct provider_result *result,
                       struct berth_error *err)
{
    AUTO(rpc_request_free) struct rpc_request read = request_about(exec, "TaskExecStdioRead");
    read.streamed = true;
    protobuf_add_number(&read.message, READ_DESCRIPTOR, descriptor);
    if (rpc_send(&exec->router, &read, err) < 0)
        return -1;
    for (struct protobuf piece; grpc_next_message(&read.reply, &piece);)
        rpc_take_output(result, piece, READ_DATA);
    return 0;
}

static int finish(const struct exec *exec, struct provider_result *result, struct berth_error *err)
{
    AUTO(rpc_request_free) struct rpc_request wait = request_about(exec, "TaskExecWait");
    if (rpc_send(&exec->router, &wait, err) < 0)
        return -1;
    if (protobuf_has_number(wait.reply, WAIT_CODE))
        result->status = (int32_t)protobuf_get_number(wait.reply, WAIT_CODE);
    else if (protobuf_has_number(wait.reply, WAIT_SIGNAL))
        result->status = 128 + (uint8_t)protobuf_get_number(wait.reply, WAIT_SIGNAL);
    else
        return berth_fail(err, BERTH_REASON_BAD_ANSWER,
                          "the answer is garbled: it has no exit status");
    if (read_output(exec, DESCRIPTOR_STDOUT, result, err) < 0)
        return -1;
    return read_output(exec, DESCRIPTOR_STDERR, result, err);
}

int modal_exec(struct provider_call *call, struct provider_sandbox *sandbox,
               const struct provider_command *command, struct provider_result *result,
               struct berth_error *err)
{
    AUTO(exec_close) struct exec exec = {0};
    if (begin(&exec, call, sandbox, command, err) < 0)
        return -1;
    return finish(&exec, result, err);
}

int modal_put(struct provider_call *call, struct provider_sandbox *sandbox, const char *path,
              const struct buf *content, struct berth_error *err)
{
    AUTO(mem_free) char *target = mem_format("of=%s", path);
    const struct provider_command command = {(const char *[]){"dd", target, "bs=65536", NULL},
                                             .timeout_s = UPLOAD_S};
    AUTO(exec_close) struct exec exec = {0};
    struct provider_result result = {0};
    bool written = begin(&exec, call, sandbox, &command, err) == 0 &&
                   write_input(&exec, content, err) == 0 && finish(&exec, &result, err) == 0 &&
                   rpc_check_written(&result, path, err) == 0;
    buf_free(&result.output);
    return written ? 0 : -1;
}
