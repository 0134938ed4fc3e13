#include <string.h>

#include "actors/policy/book.h"
#include "proto/kubeapi/stored.h"
#include "proto/policy/decision.h"
#include "proto/policy/url_tools.h"
#include "proto/resource/admit.h"
#include "proto/yaml/read.h"
#include "tests/support/test.h"

static json_t *yaml(const char *text)
{
    AUTO(json_drop) json_t *documents = yaml_read_trusted(text);
    return json_incref(json_array_get(documents, 0));
}

static json_t *resource_of(enum kind kind, const char *spec)
{
    json_t *resource = object_skeleton(kind, "default", "one");
    json_object_set_new(resource, "spec", yaml(spec));
    return resource;
}

/* Specs, calls and answers are YAML's flow mappings. */

#define ALL "{selector: {registry: r}, "
#define RULE(name, cel) "{name: " name ", deny: {cel: '" cel "', message: " name " said so}}"
#define DENY(cel) "rules: [" RULE("a", cel) "]"
#define ANY "(principal, action, resource)"
#define CEDAR(producer, text) "producers: [{name: x, cel: '" producer "'}], cedar: '" text "'"

#define BASH "{headers: {X-Omnia-Tool-Registry: r, X-Omnia-Tool-Name: Bash"
#define CALL(more) BASH "}, " more "}"
#define DERIVED(more) CALL("deriveHeaders: true, " more)

#define PLAIN "{allow: true, deniedBy: '', message: '', mode: '', wouldDeny: false, "
#define ALLOWED PLAIN "injectedHeaders: {}}"
#define DENIED(by)                                                                                 \
    "{allow: false, mode: enforce, wouldDeny: false, injectedHeaders: null, deniedBy: '" by "'"
#define NOTED(by) "{allow: true, mode: audit, wouldDeny: true, deniedBy: " by

// clang-format off
static const struct decision_row {
    const char *name;
    const char *specs[2];
    const char *call;
    const char *want; /* Some of the answer's members. */
} decisions[] = {
    {"no policy", {NULL}, "{}", ALLOWED},
    {"another registry", {"{selector: {registry: q}, " DENY("true") "}"}, CALL(""), ALLOWED},
    {"another tool", {"{selector: {registry: r, tools: [bash]}, " DENY("true") "}"},
     CALL(""), ALLOWED},
    {"a header in another case", {ALL DENY("true") "}"},
     "{headers: {x-omnia-tool-registry: r}}", ALLOWED},
    {"a tool by the name that the model sees",
     {"{selector: {registry: r, tools: [other_Bash]}, " DENY("true") "}"},
     BASH ", X-Berth-Sandbox: other}}", DENIED("a") "}"},
    {"the first true rule",
     {ALL "rules: [" RULE("a", "false") ", " RULE("b", "true") ", " RULE("c", "true") "]}"},
     CALL(""), DENIED("b") ", message: b said so}"},
    {"what is absent is empty",
     {ALL DENY("size(body) + size(identity.claims) + size(identity.endUser) > 0") "}"},
     CALL("body: null"), ALLOWED},
    {"numbers are doubles", {ALL DENY("type(body.v[0]) == double") "}"}, CALL("body: {v: [1]}"),
     DENIED("a") ", message: a said so}"},

    {"an error", {ALL DENY("body.absent") "}"}, CALL(""), DENIED("a") "}"},
    {"no boolean", {ALL DENY("\"true\"") "}"}, CALL(""), DENIED("a") "}"},
    {"an error that passes skips later rules",
 
        {ALL "onFailure: allow, rules: [" RULE("a", "body.absent") ", " RULE("b", "true") "], cedar: ''}"},
     CALL(""), ALLOWED},
    {"an error passes only its own policy",
     {ALL "onFailure: allow, " DENY("body.absent") "}", ALL DENY("true") "}"},
     CALL(""), DENIED("a") "}"},
    {"one that does not compile, whatever its mode",
     {ALL "mode: audit, onFailure: allow, " DENY("1 +") "}"},
     CALL(""), DENIED("invalid-policy:one") "}"},
    {"one that does not compile, for another tool",
     {"{selector: {registry: r, tools: [Read]}, cedar: permit}"}, CALL(""), ALLOWED},

    {"audit", {ALL "mode: audit, headerInjection: [{header: A, value: b}], " DENY("true") "}"},
     CALL(""), NOTED("a") ", message: a said so, injectedHeaders: {A: b}}"},
    {"audit of an error", {ALL "mode: audit, " DENY("body.absent") "}"}, CALL(""), NOTED("a") "}"},
    {"enforce after audit", {ALL "mode: audit, cedar: ''}", ALL DENY("true") "}"},
     CALL(""), DENIED("a") "}"},
    {"enforce before audit", {ALL DENY("true") "}", ALL "mode: audit, cedar: ''}"},
     CALL(""), DENIED("a") "}"},

    {"claims come first", {ALL "requiredClaims: [{claim: team, message: m}], " DENY("true") "}"},
     CALL("identity: {claims: {team: red}}"), DENIED("required-claim:team") ", message: m}"},
    {"a claim's header", {ALL "requiredClaims: [{claim: customer-id, message: m}]}"},
     BASH ", X-Omnia-Claim-Customer-Id: ''}}", ALLOWED},

    {"injection",
     {ALL "headerInjection: [{header: A, value: ''}, {header: B, cel: body.v}]}",
      ALL "headerInjection: [{header: C, cel: identity.subject}]}"},
     CALL("body: {v: 7}, identity: {subject: s}"), PLAIN "injectedHeaders: {A: '', B: '7', C: s}}"},
    {"injection fails", {ALL "headerInjection: [{header: A, value: a}, {header: B, cel: body.v}]}"},
     CALL(""), PLAIN "injectedHeaders: null}"},
    {"a line break is not injected",
     {ALL "onFailure: allow, headerInjection: [{header: B, cel: body.v}, {header: A, value: a}]}"},
     CALL("body: {v: \"x\\r\\nHost: y\"}"), PLAIN "injectedHeaders: {A: a}}"},

    {"Cedar permits",
     {ALL CEDAR("url(body.url).getHostname()",
                "permit(principal == Agent::\"coder\", action == Action::\"Bash\", "
                "resource == Registry::\"r\") when { context.x == \"docs.example\" };") "}"},
     CALL("body: {url: 'https://other.example@docs.example:8443/a'}"), ALLOWED},
    {"Cedar needs a permit", {ALL "cedar: ''}"}, CALL(""), DENIED("cedar") "}"},
    {"Cedar forbids",
     {ALL CEDAR("body.v", "permit" ANY "; @id(\"big\") @message(\"less\") forbid" ANY
                          " when { context.x > 5 };") "}"},
     CALL("body: {v: 6}"), DENIED("cedar:big") ", message: less}"},
    {"an error in a forbid", {ALL "cedar: 'permit" ANY "; forbid" ANY " when { context.x };'}"},
     CALL(""), DENIED("cedar") "}"},
    {"an error in Cedar passes", {ALL "onFailure: allow, cedar: 'permit" ANY " when { 1 };'}"},
     CALL(""), ALLOWED},
 
       {"but not a forbid", {ALL "onFailure: allow, cedar: 'permit" ANY " when { 1 }; forbid" ANY ";'}"},
     CALL(""), DENIED("cedar") "}"},
    {"an error in a producer", {ALL CEDAR("body.v", "permit" ANY ";") "}"},
     CALL(""), DENIED("producer:x") "}"},
    {"a fraction", {ALL CEDAR("1.5", "permit" ANY ";") "}"}, CALL(""), DENIED("cedar") "}"},
    {"null is left out", {ALL CEDAR("null", "permit" ANY " unless { context has x };") "}"},
     CALL(""), ALLOWED},
    {"arguments name no entity",
     {ALL CEDAR("body.v", "permit" ANY " when { context.x == principal };") "}"},
     CALL("body: {v: {__entity: {type: Agent, id: coder}}}"), DENIED("cedar") "}"},

    {"derived headers",
     {ALL "headerInjection: [{header: A, cel: 'headers[\"X-Omnia-Param-Filepath\"] + "
          "headers[\"X-Omnia-Param-V\"] + headers[\"X-Omnia-Claim-Team\"] + identity.workspace'}], "
      DENY("\"X-Omnia-Param-List\" in headers") "}"},
     DERIVED("body: {file_path: f, v: 0.1, list: []}, identity: {claims: {team: red}}"),
     PLAIN "injectedHeaders: {A: f0.1redw}}"},
    {"a decoy argument", {ALL "onFailure: allow, " DENY("size(headers) == 0") "}"},
     DERIVED("body: {file_path: a, FilePath: b}"), DENIED("ambiguous-arguments") "}"},
    {"a decoy that no rule would see", {ALL DENY("size(body) == 0") "}"},
     DERIVED("body: {file_path: a, FilePath: b}"), ALLOWED},
    {"padded arguments", {ALL "onFailure: allow, " DENY("body.v") "}"}, CALL("bodyOmitted: true"),
     DENIED("arguments-too-large") "}"},
    {"large arguments that no rule reads", {ALL DENY("identity.subject == \"x\"") "}"},
     CALL("bodyOmitted: true"), ALLOWED},
    {"padded arguments for a producer", {ALL CEDAR("has(body.v)", "permit" ANY ";") "}"},
     CALL("bodyOmitted: true"), DENIED("arguments-too-large") "}"},
    {"large arguments that only a header reads",
     {ALL "headerInjection: [{header: A, cel: 'size(body)'}]}"},
     CALL("bodyOmitted: true"), PLAIN "injectedHeaders: null}"},
    {"a decoy that only a header reads",
     {ALL "headerInjection: [{header: A, cel: 'size(headers)'}]}"},
     DERIVED("body: {file_path: a, FilePath: b}"), PLAIN "injectedHeaders: null}"},
};
// clang-format on

static void test_decision(void **state)
{
    const struct decision_row *row = *state;
    AUTO(json_drop) json_t *resources = json_array();
    struct tool_policy policies[2] = {0};
    size_t count = 0;
    for (; count < COUNT(policies) && row->specs[count] != NULL; count++) {
        json_array_append_new(resources, resource_of(KIND_POLICY, row->specs[count]));
        policy_compile(json_array_get(resources, count), NULL, &policies[count], NULL);
    }
    AUTO(json_drop) json_t *request = yaml(row->call);
    AUTO(buf_free) struct buf text = {0};
    json_write(&text, request);
    AUTO(tool_call_free) struct tool_call call = {.namespace = "default", .runtime = "coder"};
    assert_int_equal(tool_call_read(text.data, text.length, &call, NULL), 0);
    if (call.derives_headers)
        tool_call_derive(&call, "r", "w");

    AUTO(decision_free) struct decision decision = {0};
    decision_make((const struct tool_policy *[]){&policies[0], &policies[1]}, count, &call,
                  &decision);
    AUTO(json_drop) json_t *answer = decision_encode(&decision);
    AUTO(json_drop) json_t *members = yaml(row->want);
    AUTO(json_drop) json_t *want = json_copy(answer);
    json_object_update(want, members);
    if (!json_equal(answer, want))
        fail_msg("%s", json_dumps(answer, 0));
    while (count > 0)
        policy_free(&policies[--count]);
}

static const struct refusal_row {
    const char *spec, *pointer, *message;
} refusals[] = {
    {ALL "rules: [" RULE("a", "true") ", " RULE("b", "body.x ==") "]}", "/spec/rules/1/deny/cel",
     "spec.rules[1].deny.cel: line 1, column 10: "},
    {ALL CEDAR("1 + boddy.x", "") "}", "/spec/producers/0/cel", "line 1, column 5: "},
    {ALL "cedar: \"\\npermit(principal);\"}", "/spec/cedar", "spec.cedar: line 2, column 17: "},
    {ALL "headerInjection: [{header: A}]}", "/spec/headerInjection/0", "exactly one"},
    {ALL "headerInjection: [{header: A, value: a, cel: '1'}]}", "/spec/headerInjection/0",
     "exactly one"},
    {ALL "headerInjection: [{header: 'A: b', value: a}]}", "/spec/headerInjection/0/header",
     "name"},
    {ALL "headerInjection: [{header: A, value: \"a\\n\"}]}", "/spec/headerInjection/0/value",
     "one line"},
};

static void test_refusal(void **state)
{
    const struct refusal_row *row = *state;
    AUTO(json_drop) json_t *resource = resource_of(KIND_POLICY, row->spec);
    AUTO(berth_error_clear) struct berth_error err = {0};
    AUTO(mem_free) char *pointer = NULL;
    assert_int_equal(resource_admit(resource, &pointer, &err), -1);
    assert_contains(err.message, row->message);
    assert_string_equal(pointer, row->pointer);
}

/* What a cluster may hold, though `berth apply` would refuse it. */
static const struct stored_row {
    const char *spec, *message;
} stored_rows[] = {
    {ALL "cedar: permit}", "spec.cedar: line 1, column 7: "},
    {ALL "rules: [{}], headerInjection: [{}]}", "required"},
    {ALL "fieldOfALaterVersion: true}", "fieldOfALaterVersion"},
};

static void test_a_bad_policy_in_a_cluster_is_not_ignored(void **state)
{
    const struct stored_row *row = *state;
    AUTO(json_drop) json_t *resource = resource_of(KIND_POLICY, row->spec);
    AUTO(object_drop)
    const struct object *object = stored_decode(KIND_POLICY, resource, NULL, NULL);
    assert_non_null(object);
    AUTO(book_free) struct book book = {0};
    book_revise(&book, &object, 1);
    const struct tool_policy *policy = book_chapter(&book, "default")->policies[0];
    assert_string_equal(policy->registry, "r");
    assert_contains(policy->compile_error.message, row->message);
}

#define B "agent_browser_"

static const struct url_row {
    const char *name, *tools, *filter, *missed;
} url_rows[] = {
    {"the whole registry", "", "", ""},
    {"no tool with a URL", B "click, Bash", "", ""},
    {"one of three", B "open", "", B "read " B "tab_new"},
    {"all three", B "open, " B "read, " B "tab_new", "", ""},
    {"all that are allowed", B "open", "allowlist: [" B "open, " B "click]", ""},
    {"one more is allowed", B "open", "allowlist: [" B "open, " B "diff_url]", B "diff_url"},
    {"one is blocked", B "open", "blocklist: [" B "read]", B "tab_new"},
};

static void test_url_tools(void **state)
{
    const struct url_row *row = *state;
    AUTO(mem_free)
    char *spec = mem_format("{sandboxes: [{name: s, class: {name: c}, "
                            "handlers: [{name: h, mcpConfig: {toolFilter: {%s}}}]}]}",
                            row->filter);
    json_t *admitted = resource_of(KIND_REGISTRY, spec);
    assert_int_equal(resource_admit(admitted, NULL, NULL), 0);
    AUTO(object_drop) const struct object *object = object_new(admitted, NULL);
    AUTO(registry_drop) const struct tool_registry *registry = registry_decode(object, NULL);

    AUTO(mem_free)
    char *selector = mem_format("{selector: {registry: r, tools: [%s]}}", row->tools);
    AUTO(json_drop) json_t *resource = resource_of(KIND_POLICY, selector);
    AUTO(policy_free) struct tool_policy policy = {0};
    assert_int_equal(policy_compile(resource, NULL, &policy, NULL), 0);
    AUTO(strlist_free) struct strlist missed = {0};
    url_tools_missed(&policy, registry, &missed);
    AUTO(mem_free) char *names = strlist_join(&missed, " ");
    assert_string_equal(names, row->missed);
}

int main(void)
{
    return run_table(decisions, test_decision) + run_table(refusals, test_refusal) +
           run_table(stored_rows, test_a_bad_policy_in_a_cluster_is_not_ignored) +
           run_table(url_rows, test_url_tools);
}
