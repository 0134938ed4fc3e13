#include "actors/policy/policy.h"

#include "actors/audit/audit.h"
#include "actors/policy/book.h"
#include "actors/store/status.h"
#include "proto/omnia.h"
#include "proto/policy/decision.h"
#include "proto/reasons.h"
#include "proto/resource/runtime.h"
#include "runtime/base/text.h"

enum {
    WAITING_LIMIT = 1024 /* Requests: one for each connection that a listener takes. */
};

struct policy_actor {
    const struct plane *plane;
    struct policy_configure *configuration; /* NULL until the first. The book borrows from it. */
    struct book book;
    struct message *held;
    size_t held_count;
};

/* Deciding. */

static const char *either(const char *first, const char *second)
{
    return first != NULL ? first : second;
}

/* A token says whose call it is, and the request may only agree. The owner's word is taken. */
static int identify(const struct policy_decide *request, struct tool_call *call,
                    struct berth_error *err)
{
    const char *namespace = tool_call_header(call, OMNIA_HEADER_NAMESPACE);
    const char *runtime = tool_call_header(call, OMNIA_HEADER_AGENT);
    const char *agent = tool_call_identity(call, "agent");
    call->namespace = either(request->namespace, either(namespace, BERTH_DEFAULT_NAME));
    call->runtime = either(request->runtime, either(runtime, either(agent, BERTH_DEFAULT_NAME)));
    if (request->runtime == NULL ||
        (text_equal(call->namespace, either(namespace, call->namespace)) &&
         text_equal(call->runtime, either(runtime, call->runtime)) &&
         text_equal(call->runtime, either(agent, call->runtime))))
        return 0;
    return berth_fail(err, BERTH_REASON_FORBIDDEN,
                      "this token is good only for the runtime %s in the namespace %s",
                      call->runtime, call->namespace);
}

static int derive(const struct chapter *chapter, struct tool_call *call, struct berth_error *err)
{
    const struct object *object = map_get(&chapter->runtimes, call->runtime);
    if (object == NULL)
        return berth_fail(
            err, BERTH_REASON_UNKNOWN_RUNTIME,
            "there is no runtime \"%s\" in the namespace %s; see `berth get runtimes`",
            call->runtime, call->namespace);
    struct agent_runtime runtime;
    if (runtime_decode(object, &runtime, err) < 0)
        return -1;
    /* The call's names may be borrowed from the headers that this replaces. */
    call->namespace = object->namespace;
    call->runtime = object->name;
    tool_call_derive(call, runtime.registry, runtime.workspace);
    return 0;
}

static void record(struct actor *self, const struct tool_call *call,
                   const struct decision *decision)
{
    const struct policy_actor *actor = actor_state(self);
    const char *user =
        either(tool_call_identity(call, "endUser"), tool_call_identity(call, "subject"));
    struct audit_entry entry = {
        .kind = AUDIT_POLICY,
        .verdict = decision->denies ? AUDIT_DENY : AUDIT_ALLOW,
        .namespace = (char *)call->namespace,
        .runtime = (char *)call->runtime,
        .session = (char *)tool_call_header(call, OMNIA_HEADER_SESSION),
        .user = (char *)either(user, tool_call_header(call, OMNIA_HEADER_USER)),
        .tool = (char *)tool_call_header(call, OMNIA_HEADER_TOOL),
        .policy = decision->policy != NULL ? (char *)decision->policy->name : NULL,
        .reason = decision->denied_by,
        .message = decision->message,
    };
    if (decision->policy != NULL && !decision->denies)
        entry.verdict = AUDIT_WOULD_DENY;
    audit_send(self, actor->plane->audit, &entry);
}

static json_t *decide(struct actor *self, const struct policy_decide *request,
                      struct berth_error *err)
{
    const struct policy_actor *actor = actor_state(self);
    AUTO(tool_call_free) struct tool_call call = {0};
    if (tool_call_read(request->text.data, request->text.length, &call, err) < 0 ||
        identify(request, &call, err) < 0)
        return NULL;
    const struct chapter *chapter = book_chapter(&actor->book, call.namespace);
    if (call.derives_headers && derive(chapter, &call, err) < 0)
        return NULL;

    AUTO(decision_free) struct decision decision = {0};
    decision_make(chapter->policies, chapter->count, &call, &decision);
    record(self, &call, &decision);
    return decision_encode(&decision);
}

static void answer(struct actor *self, const struct policy_decide *request)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    json_t *json = decide(self, request, &err);
    if (json == NULL) {
        actor_refuse_with(self, request->head.reply_to, &err);
        return;
    }
    struct policy_decided *reply = message_new(&policy_decided_type);
    reply->answer = json;
    actor_reply(self, request->head.reply_to, reply);
}

static void on_decide(struct actor *self, void *message)
{
    struct policy_actor *actor = actor_state(self);
    struct policy_decide *request = message;
    if (actor->configuration != NULL) {
        answer(self, request);
    } else if (actor->held_count == WAITING_LIMIT) {
        actor_refuse(self, request->head.reply_to, BERTH_REASON_OVERLOADED,
                     "the policies have not been read yet; try again shortly");
    } else {
        request->head.next = actor->held;
        actor->held = actor_keep(self);
        actor->held_count++;
    }
}

static struct message *take_held(struct policy_actor *actor)
{
    struct message *request = actor->held;
    if (request != NULL)
        actor->held = request->next;
    return request;
}

/* Configuration. */

static void on_configure(struct actor *self, void *message)
{
    struct policy_actor *actor = actor_state(self);
    const struct policy_configure *given = message;
    book_revise(&actor->book, given->objects, given->count);
    message_free(actor->configuration);
    actor->configuration = actor_keep(self);

    for (size_t i = 0; i < given->count; i++) {
        if (given->objects[i]->kind != KIND_POLICY)
            continue;
        AUTO(conditions_free) struct conditions conditions = {0};
        book_review(&actor->book, given->objects[i], &conditions);
        status_publish(self, actor->plane->store, given->objects[i], NULL, &conditions);
    }
    actor_set_label(self, "ready");
    actor_reply(self, given->head.reply_to, NULL);
    for (struct message *request; (request = take_held(actor)) != NULL; message_free(request))
        answer(self, (struct policy_decide *)request);
}

static void start(struct actor *self, const void *args)
{
    ((struct policy_actor *)actor_state(self))->plane = args;
    actor_set_label(self, "starting");
}

static void stop(struct actor *self)
{
    struct policy_actor *actor = actor_state(self);
    for (struct message *request; (request = take_held(actor)) != NULL; message_free(request))
        actor_refuse(self, request->reply_to, BERTH_REASON_GONE, "the policy actor has stopped");
    book_free(&actor->book);
    message_free(actor->configuration);
}

static const struct actor_handler handlers[] = {
    {&policy_decide_type, on_decide},
    {&policy_configure_type, on_configure},
    {0},
};

static const struct actor_kind policy_kind = {
    .name = POLICY_KIND,
    .state_size = sizeof(struct policy_actor),
    .mailbox_limit = WAITING_LIMIT,
    .handlers = handlers,
    .start = start,
    .stop = stop,
};

struct actor_ref policy_spawn(struct actor_system *system, const struct plane *plane)
{
    struct actor_options options = {POLICY_NAME, ACTOR_OWN_THREAD, .supervised = true,
                                    .args = (void *)plane};
    return actor_system_spawn(system, &policy_kind, &options);
}
