#include "actors/launcher/providers/openshell/openshell.h"

enum {
    /* ExecSandboxRequest */
    EXEC_SANDBOX = 1,
    EXEC_COMMAND = 2,
    EXEC_TIMEOUT = 5,
    EXEC_STDIN = 6,
    /* ExecSandboxEvent, and what it holds */
    EVENT_STDOUT = 1,
    EVENT_STDERR = 2,
    EVENT_EXIT = 3,
    OUTPUT_DATA = 1,
    EXIT_CODE = 1,
};

enum {
    PIECE_SIZE = 768 << 10, /* A request may not pass 1 MiB. */
    PIECE_S = 60,
};

static struct rpc_request new_request(const struct provider_sandbox *sandbox, int timeout_s)
{
    struct rpc_request request = {"ExecSandbox", .timeout_s = timeout_s + RPC_GRACE_S,
                                  .streamed = true};
    protobuf_add_text(&request.message, EXEC_SANDBOX, sandbox->id);
    protobuf_add_number(&request.message, EXEC_TIMEOUT, (uint64_t)timeout_s);
    return request;
}

static int run(const struct rpc *gateway, struct rpc_request *request,
               struct provider_result *result, struct berth_error *err)
{
    if (rpc_send(gateway, request, err) < 0)
        return -1;
    for (struct protobuf event; grpc_next_message(&request->reply, &event);) {
        rpc_take_output(result, protobuf_get_message(event, EVENT_STDOUT), OUTPUT_DATA);
        rpc_take_output(result, protobuf_get_message(event, EVENT_STDERR), OUTPUT_DATA);
        struct protobuf end = protobuf_get_message(event, EVENT_EXIT);
        if (end.bytes != NULL) {
            result->status = (int32_t)protobuf_get_number(end, EXIT_CODE);
            return 0;
        }
    }
    return berth_fail(err, BERTH_REASON_BAD_ANSWER, "the answer is garbled: it has no exit status");
}

static void add_export(struct buf *script, const char *pair)
{
    buf_add_text(script, "export '");
    for (; *pair != '\0'; pair++) {
        if (*pair == '\'')
            buf_add_text(script, "'\\'");
        buf_add_char(script, *pair);
    }
    buf_add_text(script, "'\n");
}

/* The gateway would put the request's `environment` on a command line, and the start of that in its
 * log. So the variables go by standard input, to a shell that then becomes the command. */
int openshell_exec(struct provider_call *call, struct provider_sandbox *sandbox,
                   const struct provider_command *command, struct provider_result *result,
                   struct berth_error *err)
{
    static const char *const shell[] = {"sh", "-c", "eval \"$(cat)\" && exec \"$@\"", "sh", NULL};
    AUTO(rpc_request_free) struct rpc_request request = new_request(sandbox, command->timeout_s);
    protobuf_add_texts(&request.message, EXEC_COMMAND, shell);
    protobuf_add_texts(&request.message, EXEC_COMMAND, command->argv);
    size_t script = protobuf_open(&request.message, EXEC_STDIN);
    for (const char *const *pair = command->env; pair != NULL && *pair != NULL; pair++)
        add_export(&request.message, *pair);
    protobuf_close(&request.message, script);

    AUTO(rpc_close) struct rpc gateway = {0};
    if (openshell_connect(&gateway, call, err) < 0)
        return -1;
    return run(&gateway, &request, result, err);
}

/* Each piece goes to its own place in the file, so sending one twice does no harm. */
static int put_piece(const struct rpc *gateway, const struct provider_sandbox *sandbox,
                     const char *path, const struct buf *content, size_t offset,
                     struct berth_error *err)
{
    AUTO(strlist_free) struct strlist dd = {0};
    strlist_add(&dd, "dd");
    strlist_addf(&dd, "of=%s", path);
    strlist_addf(&dd, "bs=%d", PIECE_SIZE);
    strlist_addf(&dd, "seek=%zu", offset / PIECE_SIZE);
    if (offset > 0)
        strlist_add(&dd, "conv=notrunc");

    AUTO(rpc_request_free) struct rpc_request request = new_request(sandbox, PIECE_S);
    request.repeatable = true;
    size_t left = content->length - offset;
    protobuf_add_texts(&request.message, EXEC_COMMAND, (const char *const *)dd.items);
    protobuf_add_bytes(&request.message, EXEC_STDIN, buf_text(content) + offset,
                       left < PIECE_SIZE ? left : PIECE_SIZE);
    struct provider_result result = {0};
    bool written =
        run(gateway, &request, &result, err) == 0 && rpc_check_written(&result, path, err) == 0;
    buf_free(&result.output);
    return written ? 0 : -1;
}

int openshell_put(struct provider_call *call, struct provider_sandbox *sandbox, const char *path,
                  const struct buf *content, struct berth_error *err)
{
    AUTO(rpc_close) struct rpc gateway = {0};
    if (openshell_connect(&gateway, call, err) < 0)
        return -1;
    for (size_t offset = 0; offset == 0 || offset < content->length; offset += PIECE_SIZE)
        if (put_piece(&gateway, sandbox, path, content, offset, err) < 0)
            return -1;
    return 0;
}
