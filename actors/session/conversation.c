#include "actors/session/conversation.h"

#include <stdlib.h>

#include "proto/reasons.h"
#include "runtime/base/random.h"

/* A session bounds each step by itself, save the wait in the queue. */
#define NO_DEADLINE (INT64_MAX / 4)

enum {
    SESSION_NAME_BYTES = 12
};

static void finish_if_last(struct conversations *all)
{
    if (all->closed && all->count == 0)
        all->finished(all);
}

static void on_ended(UNUSED struct actor *self, void *context, UNUSED void *reply,
                     const struct berth_error *err)
{
    struct conversations *all = context;
    if (err != NULL) {
        all->settings->note(err->message);
        all->failed = true;
    }
    all->count--;
    finish_if_last(all);
}

static void end(struct conversation *conversation)
{
    struct conversations *all = conversation->all;
    actor_ask(all->self, conversation->session, message_new(&session_end_type), NO_DEADLINE,
              on_ended, all);
    free(conversation->user);
    free(conversation);
}

void conversation_dismiss(struct conversation *conversation)
{
    actor_timer_stop(&conversation->expiry);
    map_remove(&conversation->all->named, mem_take(&conversation->name));
    if (conversation->holders == 0)
        end(conversation);
}

void conversations_close(struct conversations *all)
{
    map_each(entry, &all->named)
        conversation_dismiss(entry->value);
    map_free(&all->named);
    all->closed = true;
    finish_if_last(all);
}

static struct conversation *open_one(struct conversations *all, const char *name, const char *user)
{
    AUTO(mem_free) char *random = random_hex(SESSION_NAME_BYTES);
    AUTO(mem_free) char *made_up = mem_format("mcp-%s", random);
    const char *session = all->session != NULL ? all->session : made_up;

    struct conversation *conversation = mem_zalloc(sizeof *conversation);
    *conversation = (struct conversation){
        .all = all,
        .name = name != NULL ? map_put(&all->named, name, conversation) : NULL,
        .user = mem_strdup(user),
        .session = session_spawn(all->self, all->settings, session, all->session == NULL),
    };
    all->count++;
    return conversation;
}

struct conversation *conversation_hold(struct conversations *all, const char *name,
                                       const char *user)
{
    struct conversation *conversation = name != NULL ? map_get(&all->named, name) : NULL;
    if (conversation == NULL)
        conversation = open_one(all, name, user);
    actor_timer_stop(&conversation->expiry);
    conversation->holders++;
    return conversation;
}

static void on_expired(UNUSED struct actor *self, struct actor_timer *timer)
{
    conversation_dismiss(CONTAINER_OF(timer, struct conversation, expiry));
}

static void let_go(void *context)
{
    struct conversation *conversation = context;
    const struct conversations *all = conversation->all;
    if (--conversation->holders > 0)
        return;
    if (conversation->name == NULL)
        end(conversation);
    else if (all->idle_ms > 0)
        actor_timer_start(all->self, &conversation->expiry, actor_now(all->self) + all->idle_ms,
                          on_expired);
}

/* The backend. A call is its own ticket: the session's messages come in order, so none about a
 * call follows its answer. */

struct waiting_call {
    struct list_node node;
    struct mcp_call *call; /* Its `data` points here. */
};

static void start_waiting_calls(struct conversation *conversation);

static void on_answer(UNUSED struct actor *self, void *context, void *reply,
                      const struct berth_error *err)
{
    struct mcp_call *call = context;
    struct conversation *conversation = call->context;
    struct session_result *answer = reply;
    conversation->running--;
    start_waiting_calls(conversation); /* First, since the answer may end the conversation. */
    if (err == NULL)
        mcp_call_finish(call, mem_take(&answer->result));
    else if (berth_error_is(err, BERTH_REASON_BAD_TOOL_CALL))
        mcp_call_fail(call, JSONRPC_INVALID_PARAMS, "%s", err->message);
    else
        mcp_call_fail(call, JSONRPC_INTERNAL_ERROR, "berth: %s: %s", err->reason, err->message);
}

static void stop_waiting(struct mcp_call *call)
{
    struct conversation *conversation = call->context;
    AUTO(mem_free) struct waiting_call *waiting = mem_take(&call->data);
    list_remove(&conversation->waiting, &waiting->node);
}

static void ask_session(struct mcp_call *call)
{
    struct conversation *conversation = call->context;
    struct session_request *request = message_new(&session_request_type);
    request->ticket = call;
    request->tool = mem_strdup(call->tool);
    request->arguments = json_incref(call->arguments);
    request->wants_progress = call->wants_progress;
    conversation->running++;
    actor_ask(conversation->all->self, conversation->session, request, NO_DEADLINE, on_answer,
              call);
}

static void start_waiting_calls(struct conversation *conversation)
{
    list_each(node, &conversation->waiting) {
        if (conversation->running == CONVERSATION_RUNNING_LIMIT)
            return;
        struct mcp_call *call = CONTAINER_OF(node, struct waiting_call, node)->call;
        stop_waiting(call);
        ask_session(call);
    }
}

static void accept_call(struct mcp_call *call)
{
    struct conversation *conversation = call->context;
    size_t limit = conversation->all->call_limit;
    if (conversation->running + conversation->waiting.count >= limit) {
        mcp_call_fail(call, JSONRPC_SERVER_ERROR,
                      "a conversation may have %zu calls in flight; wait for one to end", limit);
        return;
    }
    struct waiting_call *waiting = call->data = mem_zalloc(sizeof *waiting);
    waiting->call = call;
    list_append(&conversation->waiting, &waiting->node);
    start_waiting_calls(conversation);
}

static void cancel(struct mcp_call *call)
{
    if (call->data != NULL) {
        stop_waiting(call);
        mcp_call_fail(call, JSONRPC_SERVER_ERROR, "the request was cancelled");
        return;
    }
    const struct conversation *conversation = call->context;
    struct session_cancel *message = message_new(&session_cancel_type);
    message->ticket = call;
    actor_send(conversation->all->self, conversation->session, message);
}

void conversations_on_progress(UNUSED struct actor *self, void *message)
{
    const struct session_progress *report = message;
    mcp_call_progress(report->ticket, report->progress, report->total, report->text);
}

const struct mcp_backend conversation_backend = {
    .name = "berth",
    .instructions = "These tools run inside sandboxes, apart from the user's machine. A sandbox "
                    "reaches no network unless the user has opened one for it. What you leave in "
                    "its workspace is saved for the user.",
    .list_tools = accept_call,
    .call_tool = accept_call,
    .cancel = cancel,
    .closed = let_go,
};
