/* Resource files, from their text to typed resources. */
#include <string.h>

#include "proto/resource/admit.h"
#include "proto/resource/class.h"
#include "proto/resource/manifest.h"
#include "proto/resource/registry.h"
#include "proto/resource/runtime.h"
#include "tests/support/test.h"

/* Four lines; the spec's members begin on the fifth. */
#define HEAD(kind) "apiVersion: berth.dev/v1alpha1\nkind: " kind "\nmetadata: {name: a}\nspec:\n"
#define CLASS(member) HEAD("SandboxClass") "  trusted: true\n  " member "\n"
#define LIMITS(members) CLASS("resources: {limits: {" members "}}")
#define SCRATCH(items) CLASS("filesystem: {scratch: [" items "]}")
#define SANDBOX(member)                                                                            \
    HEAD("ToolRegistry") "  sandboxes:\n  - name: s\n    class: {name: c}\n    " member "\n"
#define RUNTIME(member) HEAD("AgentRuntime") "  sandbox:\n    " member "\n"
#define METADATA(members) "apiVersion: berth.dev/v1alpha1\nkind: Workspace\nmetadata: {" members "}"

static const struct refusal_case {
    const char *name, *text, *want;
} refusals[] = {
    {"a misspelt field", RUNTIME("idleTimout: 1m"),
     "f:6: AgentRuntime a: spec.sandbox.idleTimout: unknown field; did you mean \"idleTimeout\"?"},
    {"an unknown field that is empty", CLASS("imag:"), "f:6: SandboxClass a: spec.imag: unknown"},
    {"a misspelt required field", METADATA("nmae: a"), "did you mean \"name\"?"},
    {"a field of Omnia's handlers", SANDBOX("handlers: [{name: h, timeout: 30s}]"),
     "spec.sandboxes[0].handlers[0].timeout: unknown field; expected one of: name, type, port"},
    {"a hostile key", CLASS("\"\\e[2J\": 1"), "spec[\"\\x1b[2J\"]: unknown field"},
    {"no-break spaces", HEAD("Workspace") "\xc2\xa0x: 1",
     "f:5: Workspace a: [\"\\xc2\\xa0x\"]: unk"},
    {"a quoted number", RUNTIME("maxConcurrent: '3'"), "must be an integer, not the string \"3\""},
    {"an unquoted string", CLASS("env: [{name: A, value: no}]"),
     "spec.env[0].value: must be a string, not the boolean false. Put it in quotes."},
    {"a fractional quantity", LIMITS("cpu: 0.5"), "not the number 0.5. Put it in quotes."},
    {"a command as one string", CLASS("command: sh -c x"), "spec.command: must be a list, not"},
    {"an empty item", CLASS("command: [a, ~]"), "spec.command[1]: must be a string, not null"},
    {"a wrong choice", SANDBOX("allocation: Eager"),
     "f:8: ToolRegistry a: spec.sandboxes[0]."
     "allocation: unknown value \"Eager\"; did"},
    {"a port out of range", CLASS("ports: [{name: a, port: 65536}]"), "at most 65535, not 65536"},
    {"no slots", RUNTIME("maxConcurrent: 0"), "must be at least 1, not 0"},
    {"a missing field", CLASS("ports: [{name: a}]"), "spec.ports[0].port: is required"},
    {"no spec", HEAD("SandboxClass"), "f:4: SandboxClass a: spec: is required"},
    {"no limits", HEAD("ClusterSandboxClass") "  image: a", "spec.resources: set limits.cpu and"},
    {"one limit", HEAD("SandboxClass") "  resources: {limits: {cpu: 1}}", "f:5: SandboxClass a"},
    {"no CPU", LIMITS("cpu: 0"), "must be from 10m to 4096 CPUs"},
    {"too many CPUs", LIMITS("cpu: 9223372036854775807"), "must be from 10m to 4096 CPUs"},
    {"millibytes", LIMITS("memory: 512m"), "\"512m\" must be from 64Ki to 1Pi"},
    {"a size that overflows", LIMITS("memory: 99999Pi"), "must be from 64Ki to 1Pi"},
    {"a size in GB", LIMITS("memory: 2GB"), "\"2GB\" is not valid. A size in bytes, such as"},
    {"arguments alone", CLASS("args: [a]"), "f:6: SandboxClass a: spec.args: needs a command"},
    {"a name twice", CLASS("ports:\n  - {name: a, port: 1}\n  - {name: a, port: 2}"),
     "f:8: SandboxClass a: spec.ports[1].name: \"a\" is in the list twice"},
    {"a port twice", CLASS("ports: [{name: a, port: 1}, {name: b, port: 1}]"), "the same number"},
    {"a bad variable", CLASS("env: [{name: A=B}]"), "\"A=B\" is not valid"},
    {"a relative rootfs", CLASS("rootfs: hostile"), "spec.rootfs: \"hostile\" is not valid"},
    {"scratch in the workspace", SCRATCH("{mountPath: /workspace/a}"), "not lie in the workspace"},
    {"the workspace in scratch",
     CLASS("filesystem: {workspace: {mountPath: /tmp/w}, scratch: [{mountPath: /tmp}]}"),
     "nor the workspace in one"},
    {"nested scratch", SCRATCH("{mountPath: /a/b}, {mountPath: /a}"), "may not lie in another"},
    {"scratch by way of ..", SCRATCH("{mountPath: /a/../workspace}"), "must be an absolute path"},
    {"scratch on the root", SCRATCH("{mountPath: /}"), "must be an absolute path"},
    {"scratch in /proc", SCRATCH("{mountPath: /proc/sys}"), "may not hide a system directory"},
    {"scratch on /usr", SCRATCH("{mountPath: /usr}"), "may not hide a system directory"},
    {"a short timeout", RUNTIME("idleTimeout: 999ms"), "\"999ms\" must be from 1s"},
    {"a timeout without a unit", RUNTIME("idleTimeout: 30"), "such as 90s, 30m or 24h"},
    {"a target outside", SANDBOX("targetPath: a/../../b"), "must be a relative path"},
    {"an absolute target", SANDBOX("targetPath: /etc"), "must be a relative path"},
    {"an empty target", SANDBOX("targetPath: ''"), "must be a relative path"},
    {"a reserved target", SANDBOX("targetPath: sandboxes/a"), "which are berth's own"},
    {"a reserved mount", SANDBOX("mountRoles: [{name: r, path: '.berth/{a}'}]"), "berth's own"},
    {"a name that is a path", METADATA("name: ../a"), "f:3: metadata.name: \"../a\" is not valid"},
    {"a name with a line break", METADATA("name: \"a\\n\""), "\"a\\x0a\" is not valid"},
    {"a bad namespace", METADATA("name: a, namespace: a.b"), "metadata.namespace: \"a.b\" is not"},
    {"a label's key with a space", METADATA("name: a, labels: {a b: c}"),
     "f:3: Workspace a: metadata.labels[\"a b\"]: a key is NAME or DOMAIN/NAME"},
    {"a key with two slashes", METADATA("name: a, annotations: {a/b/c: d}"), "a key is NAME or"},
    {"a key with no domain", METADATA("name: a, labels: {/a: b}"), "a key is NAME or"},
    {"a key that ends in a dot", METADATA("name: a, labels: {a.b/c.: d}"), "a key is NAME or"},
    {"no metadata", "apiVersion: berth.dev/v1alpha1\nkind: Workspace", "metadata: is required"},
    {"no version", "kind: Workspace\nmetadata: {name: a}", "apiVersion: is required"},
    {"another version", "apiVersion: berth.dev/v2\nkind: Workspace", "must be berth.dev/v1alpha1"},
    {"a misspelt kind", HEAD("SandboxClas"), "f:2: kind: unknown kind \"SandboxClas\"; did you"},
    {"a host", HEAD("Host"), "f:2: kind: berth writes each Host itself"},
    {"a claim", HEAD("SandboxClaim"), "berth writes each SandboxClaim itself"},
    {"a token", HEAD("Token"), "unknown kind \"Token\""},
    {"prose", "hello", "f:1: a resource is a mapping"},
    {"a later document", CLASS("warm: 1") "---\n" CLASS("warm: a"), "f:13: SandboxClass a: spec"},
    {"an item of a List", CLASS("") "---\nkind: List\nitems:\n- {kind: Pod}", "f:10: kind: unk"},
    {"a resource twice", CLASS("") "---\n" CLASS(""), "f:10: SandboxClass a: metadata.name: is in"},
};

static void test_refusal(void **state)
{
    const struct refusal_case *row = *state;
    AUTO(berth_error_clear) struct berth_error err = {0};
    AUTO(json_drop) json_t *resources = json_array();
    assert_int_equal(manifest_read("f", row->text, strlen(row->text), NULL, resources, &err), -1);
    assert_string_equal(err.reason, BERTH_REASON_BAD_REQUEST);
    assert_contains(err.message, row->want);
    assert_int_equal(json_array_size(resources), 0);
}

static const struct object *load(const char *text)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    AUTO(json_drop) json_t *resources = json_array();
    if (manifest_read("f", text, strlen(text), NULL, resources, &err) < 0)
        fail_msg("%s", err.message);
    return object_new(json_deep_copy(json_array_get(resources, 0)), NULL);
}

static const struct sandbox_class *load_class(const char *text)
{
    AUTO(object_drop) const struct object *object = load(text);
    return class_decode(object, NULL);
}

static void test_a_class_has_defaults(void **state UNUSED)
{
    AUTO(class_drop) const struct sandbox_class *class = load_class(CLASS("ports:"));
    assert_string_equal(class->object->namespace, "default");
    assert_null(class->rootfs);
    assert_int_equal(class->command.count, 0);
    assert_int_equal(class_find_port(class, "mcp")->port, 8080);
    assert_int_equal(class->cpu_millis + class->memory_bytes + class->warm, 0);
    assert_int_equal(class->max_processes, 1024);
    assert_true(class->read_only_root);
    assert_string_equal(class->workspace.mount_path, "/workspace");
    assert_int_equal(class->workspace.size_limit, INT64_C(20) << 30);
    assert_int_equal(class->startup_timeout_ms, 120000);
    assert_false(class->has_egress || class->has_provider);
}

static void test_a_class_keeps_what_it_says(void **state UNUSED)
{
    AUTO(class_drop)
    const struct sandbox_class *class = load_class(
        HEAD("SandboxClass") "  {rootfs: /srv/root, command: [a], args: [b], maxProcesses: 1e2,\n"
                             "   env: [{name: A, value: 'x=y'}, {name: B}], egress: {dns: true},\n"
                             "   resources: {limits: {cpu: 500m, memory: 1048576}},\n"
                             "   filesystem: {scratch: [{mountPath: /workspace2},\n"
                             "     {mountPath: /dev/shm, medium: Memory, sizeLimit: 1.5Mi}]}}");
    assert_string_equal(class->rootfs, "/srv/root");
    assert_string_equal(class->args.items[0], "b");
    assert_string_equal(class->env.items[0], "A=x=y");
    assert_string_equal(class->env.items[1], "B=");
    assert_int_equal(class->max_processes, 100);
    assert_int_equal(class->cpu_millis, 500);
    assert_int_equal(class->memory_bytes, 1 << 20);
    assert_int_equal(class->scratch[0].size_limit, 1 << 30);
    assert_int_equal(class->scratch[1].size_limit, 3 << 19);
    assert_true(class->scratch[1].in_memory && !class->scratch[0].in_memory && class->has_egress);
}

static void test_a_revision_follows_the_meaning(void **state UNUSED)
{
    AUTO(class_drop) const struct sandbox_class *plain = load_class(CLASS(""));
    AUTO(class_drop) const struct sandbox_class *spelt_out = load_class(CLASS("warm: 0"));
    AUTO(class_drop) const struct sandbox_class *changed = load_class(CLASS("warm: 1"));
    assert_string_equal(plain->revision, spelt_out->revision);
    assert_string_not_equal(plain->revision, changed->revision);
}

static void test_a_registry_has_defaults(void **state UNUSED)
{
    AUTO(object_drop) const struct object *object = load(SANDBOX("handlers: [{name: h}]"));
    AUTO(registry_drop) const struct tool_registry *registry = registry_decode(object, NULL);
    const struct registry_sandbox *sandbox = registry_find(registry, "s");
    assert_int_equal(sandbox->class_kind, KIND_CLASS);
    assert_string_equal(sandbox->target_path, "results");
    assert_int_equal(sandbox->max_instances, 1);
    assert_string_equal(sandbox->handlers[0].port, "mcp");
    assert_false(sandbox->eager || sandbox->session_workspace || sandbox->handlers[0].sse);
    assert_null(registry_find(registry, "other"));
}

static void test_a_runtime_without_sandboxes_has_the_default_limits(void **state UNUSED)
{
    AUTO(object_drop) const struct object *with = load(RUNTIME("{}"));
    AUTO(object_drop) const struct object *without = load(HEAD("AgentRuntime"));
    struct agent_runtime enabled;
    struct agent_runtime disabled;
    assert_int_equal(runtime_decode(with, &enabled, NULL), 0);
    assert_int_equal(runtime_decode(without, &disabled, NULL), 0);
    assert_true(enabled.sandboxes_enabled && !disabled.sandboxes_enabled);
    assert_string_equal(disabled.registry, "default");
    assert_string_equal(disabled.workspace, "default");
    assert_int_equal(enabled.max_concurrent, 64);
    assert_int_equal(enabled.max_per_session, 4);
    assert_int_equal(enabled.idle_timeout_ms, 30 * 60 * 1000);
    assert_int_equal(enabled.max_concurrent, disabled.max_concurrent);
    assert_int_equal(enabled.max_per_session, disabled.max_per_session);
    assert_int_equal(enabled.idle_timeout_ms, disabled.idle_timeout_ms);
}

static void test_what_a_server_wrote_is_dropped(void **state UNUSED)
{
    AUTO(object_drop) const struct object *plain = load(METADATA("name: a"));
    AUTO(object_drop)
    const struct object *printed =
        load("apiVersion: v1\nkind: List\nmetadata: {resourceVersion: ''}\nitems:\n"
             "- apiVersion: berth.dev/v1alpha1\n  kind: Workspace\n  status: {a: b}\n"
             "  metadata: {name: a, namespace: b, uid: u, generation: 2, managedFields: [{}],\n"
             "    annotations: {kubectl.kubernetes.io/last-applied-configuration: '{}'}}");
    assert_true(json_equal(plain->json, printed->json));
}

static void test_the_built_ins_are_admitted(void **state UNUSED)
{
    AUTO(json_drop) json_t *built_ins = resource_built_ins();
    assert_int_equal(json_array_size(built_ins), 5);
    for (size_t i = 0; i < json_array_size(built_ins); i++) {
        AUTO(json_drop) json_t *again = json_deep_copy(json_array_get(built_ins, i));
        assert_int_equal(resource_admit(again, NULL, NULL), 0);
        assert_true(json_equal(again, json_array_get(built_ins, i)));
    }
}

static void test_the_built_in_browser_has_no_egress_and_keeps_tmp_in_memory(void **state UNUSED)
{
    AUTO(json_drop) json_t *built_ins = resource_built_ins();
    AUTO(object_drop)
    const struct object *object = object_new(json_deep_copy(json_array_get(built_ins, 2)), NULL);
    AUTO(class_drop) const struct sandbox_class *class = class_decode(object, NULL);
    assert_string_equal(object->name, "browser");
    assert_string_equal(class->scratch[0].mount_path, "/tmp");
    assert_true(class->scratch[0].in_memory && !class->has_egress);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_class_has_defaults),
        cmocka_unit_test(test_a_class_keeps_what_it_says),
        cmocka_unit_test(test_a_revision_follows_the_meaning),
        cmocka_unit_test(test_a_registry_has_defaults),
        cmocka_unit_test(test_a_runtime_without_sandboxes_has_the_default_limits),
        cmocka_unit_test(test_what_a_server_wrote_is_dropped),
        cmocka_unit_test(test_the_built_ins_are_admitted),
        cmocka_unit_test(test_the_built_in_browser_has_no_egress_and_keeps_tmp_in_memory),
    };
    return run_table(refusals, test_refusal) + cmocka_run_group_tests(tests, NULL, NULL);
}
