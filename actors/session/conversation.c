#include "actors/session/conversation.h"

#include <stdlib.h>

#include "proto/reasons.h"
#include "runtime/base/random.h"
#include "runtime/base/text.h"

/* A session bounds each step by itself, save the wait in the queue. */
#define NO_DEADLINE (INT64_MAX / 4)

enum {
    SESSION_NAME_BYTES = 12,
    OWNER_LIMIT = 100 * 1000,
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
    map_each(entry, &all->owners)
        free(entry->value);
    map_free(&all->owners);
    all->closed = true;
    finish_if_last(all);
}

int conversations_check_session(const struct conversations *all, const char *session,
                                struct berth_error *err)
{
    if (all->session == NULL || text_equal(session, all->session))
        return 0;
    return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                      "this executor was started with --session, and has no other conversation");
}

int conversations_check_user(const struct conversations *all, const char *name, const char *user,
                             struct berth_error *err)
{
    const struct conversation *known = map_get(&all->named, name);
    const char *owner = known != NULL ? known->user : map_get(&all->owners, name);
    if (owner == NULL || text_equal(owner, user))
        return 0;
    return berth_fail(err, BERTH_REASON_FORBIDDEN, "the conversation belongs to another user");
}

int conversations_check_room(const struct conversations *all, const char *name, size_t limit,
                             struct berth_error *err)
{
    if (map_get(&all->named, name) != NULL || all->named.entries.count < limit)
        return 0;
    return berth_fail(err, BERTH_REASON_OVERLOADED,
                      "the limit of %zu conversations is reached; end one with DELETE /mcp", limit);
}

static struct conversation *open_one(struct conversations *all, const char *name, const char *user,
                                     const char *session, enum session_origin origin)
{
    struct conversation *conversation = mem_zalloc(sizeof *conversation);
    *conversation = (struct conversation){
        .all = all,
        .name = name != NULL ? map_put(&all->named, name, conversation) : NULL,
        .user = mem_strdup(user),
        .session = session_spawn(all->self, all->settings, session, origin),
        .on_trial = origin == SESSION_DECLARED,
    };
    all->count++;
    return conversation;
}

static struct conversation *hold(struct conversation *conversation)
{
    actor_timer_stop(&conversation->expiry);
    conversation->holders++;
    return conversation;
}

struct conversation *conversation_hold(struct conversations *all, const char *name,
                                       const char *user)
{
    struct conversation *known = name != NULL ? map_get(&all->named, name) : NULL;
    if (known != NULL)
        return hold(known);
    if (all->session != NULL)
        return hold(open_one(all, name, user, all->session, SESSION_GIVEN));
    AUTO(mem_free) char *random = random_hex(SESSION_NAME_BYTES);
    AUTO(mem_free) char *made_up = mem_format("mcp-%s", random);
    return hold(open_one(all, name, user, made_up, SESSION_MADE_UP));
}

struct conversation *conversation_hold_session(struct conversations *all, const char *session,
                                               const char *user, size_t limit,
                                               struct berth_error *err)
{
    /* Under --session it is the one that the other transports reach. */
    AUTO(mem_free)
    char *name = mem_format("%s/%s", all->session != NULL ? "name" : "session", session);
    if (conversations_check_session(all, session, err) < 0 ||
        conversations_check_user(all, name, user, err) < 0 ||
        conversations_check_room(all, name, limit, err) < 0)
        return NULL;
    struct conversation *known = map_get(&all->named, name);
    return hold(known != NULL ? known : open_one(all, name, user, session, SESSION_DECLARED));
}

void conversation_confirm(struct conversation *conversation)
{
    struct map *owners = &conversation->all->owners;
    conversation->on_trial = false;
    if (conversation->name == NULL)
        return;
    free(map_remove(owners, conversation->name));
    map_put(owners, conversation->name, mem_strdup(conversation->user));
    if (owners->entries.count > OWNER_LIMIT)
        free(map_remove(owners, CONTAINER_OF(owners->entries.first, struct map_entry, order)->key));
}

static void on_expired(UNUSED struct actor *self, struct actor_timer *timer)
{
    conversation_dismiss(CONTAINER_OF(timer, struct conversation, expiry));
}

void conversation_let_go(struct conversation *conversation)
{
    const struct conversations *all = conversation->all;
    if (--conversation->holders > 0)
        return;
    if (conversation->name == NULL)
        end(conversation);
    else if (conversation->on_trial)
        conversation_dismiss(conversation);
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
    request->user = mem_strdup(conversation->user);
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

static void on_closed(void *conversation)
{
    conversation_let_go(conversation);
}

const struct mcp_backend conversation_backend = {
    .name = "berth",
    .instructions = "These tools run inside sandboxes, apart from the user's machine. A sandbox "
                    "reaches no network unless the user has opened one for it. What you leave in "
                    "its workspace is saved for the user.",
    .list_tools = accept_call,
    .call_tool = accept_call,
    .cancel = cancel,
    .closed = on_closed,
};
