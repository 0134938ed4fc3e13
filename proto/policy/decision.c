#include "proto/policy/decision.h"

#include <stdlib.h>
#include <string.h>

#include "proto/limits.h"
#include "proto/omnia.h"
#include "runtime/base/text.h"

static bool selects(const struct tool_policy *policy, const struct tool_call *call)
{
    if (!text_equal(policy->registry, tool_call_header(call, OMNIA_HEADER_REGISTRY)))
        return false;
    const char *tool = tool_call_header(call, OMNIA_HEADER_TOOL);
    if (policy->tools.count == 0 || (tool != NULL && strlist_has(&policy->tools, tool)))
        return true;
    /* The name that the model sees, where two sandboxes have one tool. */
    const char *sandbox = tool_call_header(call, POLICY_HEADER_SANDBOX);
    if (sandbox == NULL || tool == NULL)
        return false;
    AUTO(mem_free) char *qualified = mem_format("%s_%s", sandbox, tool);
    return strlist_has(&policy->tools, qualified);
}

static struct cel_input input_of(const struct tool_call *call)
{
    return (struct cel_input){call->variables, .numbers_are_doubles = true};
}

/* Whether what its expression reads is a true picture of the call's arguments. */
static bool sees(const struct policy_item *item, const struct tool_call *call)
{
    return !(item->reads_body && call->body_omitted) &&
           !(item->reads_headers && (call->body_omitted || call->ambiguous));
}

/* One policy's tests. Each returns whether to go on to the next. */

struct trial {
    const struct tool_policy *policy;
    const struct tool_call *call;
    json_t *context; /* What the producers have made. */
    struct decision verdict;
};

static bool deny(struct trial *trial, const char *prefix, const char *name, const char *message)
{
    trial->verdict = (struct decision){
        .policy = trial->policy,
        .denies = !trial->policy->audits || trial->policy->compile_error.reason != NULL,
        .denied_by = mem_format("%s%s", prefix, name),
        .message = mem_strdup(message),
    };
    return false;
}

static bool fail(struct trial *trial, const char *prefix, const char *name,
                 const struct berth_error *err)
{
    if (trial->policy->fails_open)
        return false;
    deny(trial, prefix, name, "the policy could not be evaluated");
    trial->verdict.cause = mem_strdup(err->message);
    return false;
}

static bool test_compiled(struct trial *trial)
{
    const struct tool_policy *policy = trial->policy;
    if (policy->compile_error.reason == NULL)
        return true;
    deny(trial, "invalid-policy:", policy->name, "the policy does not compile");
    trial->verdict.cause = mem_strdup(policy->compile_error.message);
    return false;
}

static bool all_see(const struct policy_items *list, const struct tool_call *call)
{
    for (size_t i = 0; i < list->count; i++)
        if (!sees(&list->items[i], call))
            return false;
    return true;
}

/* This denies even where errors pass, or a model could get by any rule by padding its call. */
static bool test_visible(struct trial *trial)
{
    const struct tool_call *call = trial->call;
    if (all_see(&trial->policy->rules, call) && all_see(&trial->policy->producers, call))
        return true;
    if (!call->body_omitted)
        return deny(trial, "", "ambiguous-arguments",
                    "two arguments' names differ only in letter case, `_` or `-`; send one");
    AUTO(mem_free)
    char *message = mem_format("the arguments are past the limit of %d MiB that a policy reads; "
                               "make smaller calls",
                               LIMIT_API_BODY >> 20);
    return deny(trial, "", "arguments-too-large", message);
}

static bool test_claims(struct trial *trial)
{
    for (size_t i = 0; i < trial->policy->claims.count; i++) {
        const struct policy_item *claim = &trial->policy->claims.items[i];
        if (!tool_call_has_claim(trial->call, claim->name))
            return deny(trial, "required-claim:", claim->name, claim->text);
    }
    return true;
}

static bool test_rules(struct trial *trial)
{
    for (size_t i = 0; i < trial->policy->rules.count; i++) {
        const struct policy_item *rule = &trial->policy->rules.items[i];
        AUTO(berth_error_clear) struct berth_error err = {0};
        int outcome = cel_test(rule->program, input_of(trial->call), &err);
        if (outcome < 0)
            return fail(trial, "", rule->name, &err);
        if (outcome > 0)
            return deny(trial, "", rule->name, rule->text);
    }
    return true;
}

static bool produce(struct trial *trial)
{
    for (size_t i = 0; i < trial->policy->producers.count; i++) {
        const struct policy_item *producer = &trial->policy->producers.items[i];
        AUTO(berth_error_clear) struct berth_error err = {0};
        AUTO(json_drop)
        json_t *value = cel_evaluate(producer->program, input_of(trial->call), &err);
        if (value == NULL)
            return fail(trial, "producer:", producer->name, &err);
        if (!json_is_null(value))
            json_object_set(trial->context, producer->name, value);
    }
    return true;
}

static json_t *entity(const char *type, const char *id)
{
    return json_pack("{s:s, s:o}", "type", type, "id", json_text(id != NULL ? id : ""));
}

static bool forbid(struct trial *trial, const struct cedar_policy *policy)
{
    const char *id = cedar_annotation(policy, "id");
    const char *message = cedar_annotation(policy, "message");
    return deny(trial, id != NULL ? "cedar:" : "cedar", id != NULL ? id : "",
                message != NULL ? message : "a Cedar policy forbids this call");
}

static bool test_cedar(struct trial *trial)
{
    const struct tool_call *call = trial->call;
    if (trial->policy->cedar == NULL)
        return true;
    AUTO(json_drop) json_t *agent = entity("Agent", call->runtime);
    AUTO(json_drop) json_t *action = entity("Action", tool_call_header(call, OMNIA_HEADER_TOOL));
    AUTO(json_drop) json_t *registry = entity("Registry", trial->policy->registry);
    struct cedar_request request = {agent, action, registry, trial->context, .plain_context = true};

    AUTO(berth_error_clear) struct berth_error err = {0};
    AUTO(cedar_answer_free) struct cedar_answer answer = {0};
    if (cedar_authorize(trial->policy->cedar, &request, &answer, &err) < 0)
        return fail(trial, "", "cedar", &err);
    if (answer.forbid != NULL)
        return forbid(trial, answer.forbid);
    /* Cedar would skip the policy that failed, though it may be the one that forbids. */
    if (answer.fault.reason != NULL)
        return fail(trial, "", "cedar", &answer.fault);
    return answer.allow || deny(trial, "", "cedar", "no Cedar policy permits this call");
}

static struct decision judge(const struct tool_policy *policy, const struct tool_call *call)
{
    static bool (*const tests[])(struct trial * trial) = {
        test_compiled, test_visible, test_claims, test_rules, produce, test_cedar,
    };
    AUTO(json_drop) json_t *context = json_object();
    struct trial trial = {policy, call, .context = context};
    for (size_t i = 0; i < COUNT(tests) && tests[i](&trial); i++)
        continue;
    return trial.verdict;
}

/* Headers. */

/* A new string, or NULL. */
static json_t *header_to_inject(const struct policy_item *item, const struct tool_call *call)
{
    if (item->program == NULL)
        return json_text(item->text);
    if (!sees(item, call))
        return NULL;
    AUTO(berth_error_clear) struct berth_error err = {0};
    AUTO(json_drop) json_t *result = cel_evaluate(item->program, input_of(call), &err);
    AUTO(json_drop) json_t *value = header_value_of(result);
    const char *text = json_string_value(value);
    if (!policy_can_inject(item->name, text) || strlen(text) != json_string_length(value))
        return NULL;
    return json_string(text);
}

static bool inject(const struct tool_policy *policy, const struct tool_call *call, json_t *headers)
{
    for (size_t i = 0; i < policy->injections.count; i++) {
        json_t *value = header_to_inject(&policy->injections.items[i], call);
        if (value != NULL)
            json_object_set_new(headers, policy->injections.items[i].name, value);
        else if (!policy->fails_open)
            return false;
    }
    return true;
}

/* The decision. */

void decision_make(const struct tool_policy *const *policies, size_t count,
                   const struct tool_call *call, struct decision *decision)
{
    for (size_t i = 0; i < count && !decision->denies; i++) {
        if (!selects(policies[i], call))
            continue;
        struct decision verdict = judge(policies[i], call);
        if (verdict.denies || decision->policy == NULL) {
            decision_free(decision);
            *decision = verdict;
        } else {
            decision_free(&verdict);
        }
    }
    decision->headers = decision->denies ? NULL : json_object();
    for (size_t i = 0; i < count && decision->headers != NULL; i++)
        if (selects(policies[i], call) && !inject(policies[i], call, decision->headers))
            json_drop(&decision->headers);
}

void decision_free(struct decision *decision)
{
    free(decision->denied_by);
    free(decision->message);
    free(decision->cause);
    json_drop(&decision->headers);
}

json_t *decision_encode(const struct decision *decision)
{
    bool hit = decision->policy != NULL;
    AUTO(buf_free) struct buf message = {0};
    if (hit)
        buf_add_text(&message, decision->message);
    if (decision->cause != NULL)
        buf_printf(&message, ": %s", decision->cause);
    const char *mode = decision->denies ? "enforce" : "audit";
    return json_pack("{s:b, s:o, s:o, s:s, s:b, s:O?}", "allow", !decision->denies, "deniedBy",
                     json_text(hit ? decision->denied_by : ""), "message",
                     json_text(buf_text(&message)), "mode", hit ? mode : "", "wouldDeny",
                     hit && !decision->denies, "injectedHeaders", decision->headers);
}
