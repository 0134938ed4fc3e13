/* The input is a body of POST /v1/decision. Whatever it holds, the answer has its six members, and
 * injects only what can be sent. */
#include <assert.h>

#include "proto/policy/decision.h"
#include "proto/yaml/read.h"
#include "tests/fuzz/fuzz.h"

static const char resource[] =
    "metadata: {name: p}\n"
    "spec:\n"
    "  selector: {registry: r}\n"
    "  rules: [{name: n, deny: {cel: '\"X-Omnia-Param-No\" in headers', message: m}}]\n"
    "  producers: [{name: all, cel: body}]\n"
    "  cedar: permit(principal, action, resource) unless { context.all has x.y };\n"
    "  headerInjection: [{header: X-V, cel: body.v}]\n";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(tool_call_free) struct tool_call call = {.namespace = "n", .runtime = "a"};
    if (tool_call_read((const char *)data, size, &call, NULL) < 0)
        return 0;
    tool_call_derive(&call, "r", "w");

    AUTO(json_drop) json_t *documents = yaml_read_trusted(resource);
    AUTO(policy_free) struct tool_policy policy = {0};
    int compiled = policy_compile(json_array_get(documents, 0), NULL, &policy, NULL);
    assert(compiled == 0);
    AUTO(decision_free) struct decision decision = {0};
    decision_make((const struct tool_policy *[]){&policy}, 1, &call, &decision);

    AUTO(json_drop) json_t *answer = decision_encode(&decision);
    assert(json_object_size(answer) == 6);
    assert(decision.headers == NULL ||
           policy_can_inject("X-V", json_get_text(decision.headers, "X-V")));
    return 0;
}
