#include <string.h>

#include "proto/limits.h"
#include "proto/mcp/server.h"
#include "runtime/base/text.h"
#include "tests/support/test.h"

/* Messages are written with ' for ". */
#define ENVELOPE "'" MCP_META_VERSION "':'2026-07-28','" MCP_META_CAPABILITIES "':{}"
#define REQUEST(id, method, params)                                                                \
    "{'jsonrpc':'2.0','id':" #id ",'method':'" method "','params':{" params "}}"
#define INITIALIZE(version) REQUEST(0, "initialize", "'protocolVersion':'" version "'")
#define SLOW(id) REQUEST(id, "tools/call", "'name':'slow'")
#define CANCEL(id)                                                                                 \
    "{'jsonrpc':'2.0','method':'notifications/cancelled','params':{'requestId':" #id "}}"

enum {
    CALL_LIMIT = 3
};

/* A backend whose tool "slow" waits for the test, and a sink that records. */
struct rig {
    struct mcp_server server;
    struct mcp_session *session;
    struct mcp_sink sink;
    struct buf said; /* A line for each use of the sink; "-" for an answer with no text. */
    int refusal;
    struct mcp_call *waiting[CALL_LIMIT];
    size_t waiting_count;
    int cancels, closes;
    bool answer_on_cancel, close_on_answer;
};

static void list_tools(struct mcp_call *call)
{
    mcp_call_finish(call, json_pack("{s:[]}", "tools"));
}

static void call_tool(struct mcp_call *call)
{
    struct rig *rig = call->context;
    if (text_equal(call->tool, "slow"))
        rig->waiting[rig->waiting_count++] = call;
    else if (text_equal(call->tool, "echo"))
        mcp_call_finish(call, json_incref(call->arguments));
    else
        mcp_call_fail(call, JSONRPC_INVALID_PARAMS, "unknown tool");
}

static void cancel(struct mcp_call *call)
{
    struct rig *rig = call->context;
    rig->cancels++;
    if (rig->answer_on_cancel)
        mcp_call_finish(call, json_object());
}

static void closed(void *context)
{
    struct rig *rig = context;
    rig->closes++;
}

static void on_notify(struct mcp_sink *sink, const struct buf *text)
{
    struct rig *rig = CONTAINER_OF(sink, struct rig, sink);
    for (const char *c = text != NULL ? text->data : "-"; *c != '\0'; c++)
        buf_add(&rig->said, *c == '"' ? "'" : c, 1);
    buf_add_char(&rig->said, '\n');
}

static void on_answer(struct mcp_sink *sink, const struct buf *text, int refusal)
{
    struct rig *rig = CONTAINER_OF(sink, struct rig, sink);
    on_notify(sink, text);
    rig->refusal = refusal;
    if (rig->close_on_answer && rig->session != NULL)
        mcp_session_close(mem_take(&rig->session));
}

static void rig_start(struct rig *rig)
{
    static const struct mcp_backend backend = {"rig",     "Be brief.", list_tools,
                                               call_tool, cancel,      closed};
    *rig = (struct rig){.server = {&backend, CALL_LIMIT, 0}, .sink = {on_notify, on_answer}};
    rig->session = mcp_session_open(&rig->server, rig);
}

static void rig_end(struct rig *rig)
{
    if (rig->session != NULL)
        mcp_session_close(rig->session);
    assert_int_equal(rig->closes, 1);
    assert_int_equal(rig->server.call_count, 0);
    buf_free(&rig->said);
}

/* Returns what was said in reply. */
static const char *send_text(struct rig *rig, const char *message)
{
    AUTO(mem_free) char *text = mem_strdup(message);
    for (char *quote = text; (quote = strchr(quote, '\'')) != NULL;)
        *quote = '"';
    buf_truncate(&rig->said, 0);
    mcp_session_receive(rig->session, text, strlen(text), &rig->sink);
    return buf_text(&rig->said);
}

static const struct exchange_case {
    const char *name, *before, *message, *want;
    int refusal;
} exchange_cases[] = {
    {"the oldest revision", NULL, INITIALIZE("2024-10-07"), "'protocolVersion':'2024-10-07'", 0},
    {"an unknown revision", NULL, INITIALIZE("1999-01-01"), "'protocolVersion':'2025-11-25'", 0},
    {"no handshake for the stateless revision", NULL, INITIALIZE("2026-07-28"),
     "'protocolVersion':'2025-11-25'", 0},
    {"initialize with no version", NULL, REQUEST(1, "initialize", ""), "-32602", -32602},
    {"instructions", NULL, INITIALIZE("2025-06-18"), "'instructions':'Be brief.'", 0},
    {"ping", NULL, REQUEST("a", "ping", ""), "'id':'a','result':{}", 0},
    {"no stateless ping", NULL, REQUEST(1, "ping", "'_meta':{" ENVELOPE "}"), "-32601", -32601},
    {"discover", NULL, REQUEST(1, "server/discover", "'_meta':{" ENVELOPE "}"),
     "'supportedVersions':['2026-07-28'],'resultType':'complete','ttlMs':0,'cacheScope':'private'",
     0},
    {"discover with no envelope", NULL, REQUEST(1, "server/discover", ""), "-32602", -32602},
    {"an envelope with no capabilities", NULL,
     REQUEST(1, "tools/list", "'_meta':{'" MCP_META_VERSION "':'2026-07-28'}"),
     MCP_META_CAPABILITIES, -32602},
    {"a later revision", NULL,
     REQUEST(1, "tools/list", "'_meta':{'" MCP_META_VERSION "':'2030-01-01'}"),
     "'data':{'supported':['2026-07-28'],'requested':'2030-01-01'}", -32022},
    {"a stateless list", NULL, REQUEST(1, "tools/list", "'_meta':{" ENVELOPE "}"),
     "{'tools':[],'resultType':'complete','ttlMs':0,'cacheScope':'private','_meta':", 0},
    {"a list after the handshake", NULL, REQUEST(1, "tools/list", ""), "'result':{'tools':[]}}", 0},
    {"a newer server's result is fitted", NULL,
     REQUEST(1, "tools/call",
             "'name':'echo','arguments':{'resultType':'complete','_meta':{'" MCP_META_SERVER_INFO
             "':{},'k':1}}"),
     "'result':{'_meta':{'k':1}}}", 0},
    {"null arguments", NULL, REQUEST(1, "tools/call", "'name':'echo','arguments':null"),
     "'result':{}", 0},
    {"arguments in a list", NULL, REQUEST(1, "tools/call", "'name':'echo','arguments':[]"),
     "-32602", -32602},
    {"the backend's error is no refusal", NULL, REQUEST(1, "tools/call", "'name':'x'"), "-32602",
     0},
    {"an unknown method", NULL, REQUEST(1, "prompts/list", ""), "-32601", -32601},
    {"a notification", NULL, "{'jsonrpc':'2.0','method':'anything'}", "-\n", 0},
    {"a response", NULL, "{'jsonrpc':'2.0','id':1,'result':{}}", "-\n", 0},
    {"cancelling nothing", NULL, CANCEL(9), "-\n", 0},
    {"no version of JSON-RPC", NULL, "{'id':4,'method':'ping'}", "'id':4,'error'", -32600},
    {"a null id", NULL, REQUEST(null, "ping", ""), "'id':null,'error'", -32600},
    {"not JSON", NULL, "{", "'id':null,'error'", -32700},
    {"half a surrogate pair keeps its id", NULL,
     "{'params':{'id':1,'s':'\\ud83d \\'id\\':2'}, 'id' : 7}", "'id':7,'error'", -32700},
    {"a batch", INITIALIZE("2025-03-26"), "[" REQUEST(1, "ping", "") "," CANCEL(9) ",5]",
     "[{'jsonrpc':'2.0','id':1,'result':{}},{'jsonrpc':'2.0','id':null,'error'", 0},
    {"a batch of notifications", INITIALIZE("2025-03-26"), "[" CANCEL(9) "]", "-\n", 0},
    {"an empty batch", INITIALIZE("2025-03-26"), "[]", "1 to 100", -32600},
    {"no batch in a later revision", INITIALIZE("2025-06-18"), "[" REQUEST(1, "ping", "") "]",
     "only revision", -32600},
    {"no handshake in a batch", INITIALIZE("2025-03-26"), "[" INITIALIZE("2025-06-18") "]",
     "comes alone", 0},
};

static void test_exchange(void **state)
{
    const struct exchange_case *row = *state;
    struct rig rig;
    rig_start(&rig);
    if (row->before != NULL)
        send_text(&rig, row->before);
    assert_contains(send_text(&rig, row->message), row->want);
    assert_int_equal(rig.refusal, row->refusal);
    rig_end(&rig);
}

static void test_a_cancelled_call_has_no_reply_and_counts_until_it_ends(UNUSED void **state)
{
    struct rig rig;
    rig_start(&rig);
    assert_string_equal(send_text(&rig, SLOW(1)), "");
    assert_string_equal(send_text(&rig, CANCEL("1")), "-\n");
    assert_int_equal(rig.cancels, 0);
    assert_string_equal(send_text(&rig, CANCEL(1)), "-\n-\n");
    assert_string_equal(send_text(&rig, CANCEL(1)), "-\n");
    assert_int_equal(rig.cancels, 1);
    assert_true(rig.waiting[0]->cancelled);
    assert_int_equal(rig.server.call_count, 1);

    mcp_call_finish(rig.waiting[0], json_object());
    assert_string_equal(rig.said.data, "-\n");
    rig_end(&rig);
}

static void test_a_context_outlasts_its_calls(UNUSED void **state)
{
    struct rig rig;
    rig_start(&rig);
    send_text(&rig, SLOW(1));
    mcp_session_close(mem_take(&rig.session));
    assert_int_equal(rig.cancels, 1);
    assert_int_equal(rig.closes, 0);
    mcp_call_fail(rig.waiting[0], JSONRPC_INTERNAL_ERROR, "late");
    assert_string_equal(rig.said.data, "-\n");
    rig_end(&rig);
}

static void test_an_answer_may_close_and_a_cancel_may_answer(UNUSED void **state)
{
    struct rig rig;
    rig_start(&rig);
    rig.answer_on_cancel = true;
    send_text(&rig, SLOW(1));
    send_text(&rig, SLOW(2));
    rig.close_on_answer = true;
    mcp_call_finish(rig.waiting[0], json_object());
    assert_int_equal(rig.cancels, 1);
    rig_end(&rig);
}

static void test_calls_in_flight_are_bounded_and_distinct(UNUSED void **state)
{
    struct rig rig;
    rig_start(&rig);
    rig.answer_on_cancel = true;
    send_text(&rig, SLOW(1));
    assert_contains(send_text(&rig, SLOW(1)), "still in flight");
    send_text(&rig, SLOW(2));
    send_text(&rig, SLOW(3));
    assert_contains(send_text(&rig, SLOW(4)), "limit of 3 calls");
    assert_contains(send_text(&rig, REQUEST(5, "ping", "")), "'result'");
    rig_end(&rig);
}

static void test_a_batch_waits_for_its_last_call(UNUSED void **state)
{
    struct rig rig;
    rig_start(&rig);
    send_text(&rig, INITIALIZE("2025-03-26"));
    send_text(&rig, "[" SLOW(1) "," SLOW(2) "]");
    mcp_call_finish(rig.waiting[1], json_object());
    assert_int_equal(rig.said.length, 0);
    mcp_call_finish(rig.waiting[0], json_object());
    assert_string_equal(
        rig.said.data,
        "[{'jsonrpc':'2.0','id':2,'result':{}},{'jsonrpc':'2.0','id':1,'result':{}}]\n");
    rig_end(&rig);
}

static void test_progress_needs_a_token_and_always_rises(UNUSED void **state)
{
    struct rig rig;
    rig_start(&rig);
    rig.answer_on_cancel = true;
    send_text(&rig, SLOW(1));
    send_text(&rig, REQUEST(2, "tools/call", "'name':'slow','_meta':{'progressToken':'t'}"));
    mcp_call_progress(rig.waiting[0], 1, 0, NULL);
    assert_int_equal(rig.said.length, 0);

    mcp_call_progress(rig.waiting[1], 5, 5, "queued");
    mcp_call_progress(rig.waiting[1], 1, 2, NULL);
    assert_contains(rig.said.data,
                    "{'progressToken':'t','progress':5,'total':5,'message':'queued'}");
    assert_contains(rig.said.data, "{'progressToken':'t','progress':6}");
    rig_end(&rig);
}

static void test_messages_are_bounded_both_ways(UNUSED void **state)
{
    struct rig rig;
    rig_start(&rig);
    AUTO(mem_free) char *huge = mem_zalloc(LIMIT_MCP_MESSAGE + 2);
    memset(huge, 'x', LIMIT_MCP_MESSAGE + 1);
    assert_contains(send_text(&rig, huge), "the message is past the limit of 32 MiB");

    send_text(&rig, SLOW(8));
    mcp_call_finish(rig.waiting[0], json_pack("{s:s}", "text", huge));
    assert_contains(rig.said.data, "'id':8,'error':{'code':-32000,'message':'the answer is past");
    rig_end(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_cancelled_call_has_no_reply_and_counts_until_it_ends),
        cmocka_unit_test(test_a_context_outlasts_its_calls),
        cmocka_unit_test(test_an_answer_may_close_and_a_cancel_may_answer),
        cmocka_unit_test(test_calls_in_flight_are_bounded_and_distinct),
        cmocka_unit_test(test_a_batch_waits_for_its_last_call),
        cmocka_unit_test(test_progress_needs_a_token_and_always_rises),
        cmocka_unit_test(test_messages_are_bounded_both_ways),
    };
    return run_table(exchange_cases, test_exchange) + cmocka_run_group_tests(tests, NULL, NULL);
}
