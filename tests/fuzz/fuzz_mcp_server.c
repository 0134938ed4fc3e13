/* Each line is a message of one session. Every one gets exactly one answer, which is JSON-RPC. */
#include <assert.h>
#include <string.h>

#include "proto/mcp/codegen.h"
#include "proto/mcp/headers.h"
#include "proto/mcp/server.h"
#include "tests/fuzz/fuzz.h"

struct peer {
    struct mcp_sink sink;
    size_t unanswered;
    bool closed;
};

static void finish(struct mcp_call *call)
{
    mcp_call_finish(call, json_object());
}

/* A call with good arguments waits until it is cancelled. */
static void call_tool(struct mcp_call *call)
{
    mcp_call_progress(call, 1, 2, call->tool);
    if (mcp_tool_check(&codegen_tools[CODEGEN_GREP], call->arguments, NULL) < 0)
        mcp_call_finish(call, json_incref(call->arguments));
}

static void closed(void *context)
{
    struct peer *peer = context;
    peer->closed = true;
}

static void on_notify(UNUSED struct mcp_sink *sink, const struct buf *text)
{
    AUTO(json_drop) json_t *value = json_loadb(text->data, text->length, 0, NULL);
    struct jsonrpc_message message;
    int decoded =
        jsonrpc_decode(json_is_array(value) ? json_array_get(value, 0) : value, &message, NULL);
    assert(decoded == 0 && strchr(text->data, '\n') == NULL);
}

static void on_answer(struct mcp_sink *sink, const struct buf *text, UNUSED int refusal)
{
    CONTAINER_OF(sink, struct peer, sink)->unanswered--;
    if (text != NULL)
        on_notify(sink, text);
}

/* A name, encoded for its header, always matches itself. */
static void check_headers(const char *line, size_t length)
{
    AUTO(json_drop) json_t *value = json_parse(line, length, NULL);
    struct jsonrpc_message message;
    if (jsonrpc_decode(value, &message, NULL) < 0 || json_get_text(message.params, "name") == NULL)
        return;
    AUTO(mem_free) char *name = mcp_header_encode(json_get_text(message.params, "name"));
    struct mcp_headers headers = {json_string_value(mcp_meta(message.params, MCP_META_VERSION)),
                                  message.method, name};
    AUTO(json_drop) json_t *refusal = mcp_headers_refusal(&headers, &message);
    assert(jsonrpc_error_code(refusal) != MCP_HEADER_MISMATCH);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct mcp_backend backend = {"fuzz", NULL, finish, call_tool, finish, closed};
    struct mcp_server server = {.backend = &backend, .call_limit = 4};
    struct peer peer = {.sink = {on_notify, on_answer}};
    struct mcp_session *session = mcp_session_open(&server, &peer);
    for (size_t at = 0; at < size;) {
        const char *line = (const char *)data + at;
        const char *end = memchr(line, '\n', size - at);
        size_t length = end != NULL ? (size_t)(end - line) : size - at;
        peer.unanswered++;
        mcp_session_receive(session, line, length, &peer.sink);
        check_headers(line, length);
        at += length + 1;
    }
    mcp_session_close(session);
    assert(peer.closed && peer.unanswered == 0 && server.call_count == 0);
    return 0;
}
