/* The objects that berth builds for a claim, and what it makes of those that it finds. */
#include "tests/support/test.h"

#include "proto/kube/admission.h"
#include "proto/kube/drift.h"
#include "proto/kube/health.h"
#include "proto/kube/network.h"
#include "proto/kube/proxy.h"
#include "proto/kube/sandbox.h"
#include "proto/resource/admit.h"
#include "proto/yaml/read.h"
#include "runtime/base/text.h"

#define LIMITED "image: i, resources: {limits: {cpu: 2, memory: 1Gi}}"

static const struct kube_owner owner = {"ns", "box-1-0", "uid", .lineage = "box-1"};

static json_t *yaml(const char *text)
{
    AUTO(json_drop) json_t *documents = yaml_read_trusted(text);
    return json_incref(json_array_get(documents, 0));
}

static const struct sandbox_class *class_of(const char *spec)
{
    json_t *json = object_skeleton(KIND_CLASS, "ns", "c");
    AUTO(mem_free) char *text = mem_format("{%s}", spec);
    json_object_set_new(json, "spec", yaml(text));
    assert_int_equal(resource_admit(json, NULL, NULL), 0);
    AUTO(object_drop) const struct object *object = object_new(json, NULL);
    return class_decode(object, NULL);
}

static json_t *deployment_of(const char *spec, const char *proxy)
{
    AUTO(class_drop) const struct sandbox_class *class = class_of(spec);
    return kube_sandbox_deployment(&(struct kube_sandbox){.owner = owner,
                                                          .class = class,
                                                          .user = {1000, 1000},
                                                          .architecture = "amd64",
                                                          .volume = "content",
                                                          .directory = "w/ns/sandboxes/box-1-0",
                                                          .tools = "tools",
                                                          .lock = "lock",
                                                          .proxy = proxy,
                                                          .authority = "ca",
                                                          .trust = "trust"});
}

static void assert_has(const json_t *object, const char *part)
{
    AUTO(buf_free) struct buf text = {0};
    json_write(&text, object);
    for (size_t i = 0; i < text.length; i++)
        if (text.data[i] == '"')
            text.data[i] = '\'';
    assert_contains(buf_text(&text), part);
}

static const struct pod_case {
    const char *name, *spec, *part;
} pod_cases[] = {
    {"one replica is recreated", LIMITED, "'replicas':1,'strategy':{'type':'Recreate'}"},
    {"no token and no service links", LIMITED,
     "'automountServiceAccountToken':false,'enableServiceLinks':false"},
    {"trust lifts the limits", "image: i, trusted: true", "'limits':{},"},
    {"trust lifts nothing else", "image: i, trusted: true",
     "'allowPrivilegeEscalation':false,'privileged':false,'readOnlyRootFilesystem':true,"
     "'capabilities':{'drop':['ALL']}"},
    {"limits are not reserved", LIMITED,
     "'limits':{'cpu':'2000m','memory':'1Gi'},'requests':{'cpu':'10m','memory':'64Mi'}"},
    {"a request never passes its limit", "image: i, resources: {limits: {cpu: 1, memory: 8Mi}}",
     "'requests':{'cpu':'10m','memory':'8Mi'}"},
    {"the runtime class is carried", LIMITED ", runtimeClassName: gvisor",
     "'runtimeClassName':'gvisor'"},
    {"the workspace is a subPath", LIMITED ", filesystem: {workspace: {mountPath: /w}}",
     "'mountPath':'/w','subPath':'w/ns/sandboxes/box-1-0','readOnly':false"},
    {"berth-codegen cannot be written", LIMITED, "'subPath':'tools','readOnly':true"},
    {"scratch is bounded", LIMITED ", filesystem: {scratch: [{mountPath: /tmp, medium: Memory}]}",
     "{'name':'scratch-1','emptyDir':{'sizeLimit':'1Gi','medium':'Memory'}}]"},
    {"a root can be writable", LIMITED ", filesystem: {readOnlyRoot: false}",
     "'readOnlyRootFilesystem':false"},
    {"a command is not expanded", LIMITED ", command: [a, $(B)], args: [$$]",
     "'--','a','$$(B)','$$$$']"},
    {"a class's HOME replaces the default", LIMITED ", env: [{name: HOME, value: a=$(B)}]",
     "}}},{'name':'HOME','value':'a=$$(B)'}]"},
    {"the channel avoids the class's ports", LIMITED ", ports: [{name: a, port: 17070}]",
     "'tcpSocket':{'port':17071}"},
    {"lookups fail at once without dns", LIMITED, "'dnsPolicy':'None'"},
};

static void test_pod(void **state)
{
    const struct pod_case *row = *state;
    AUTO(json_drop) json_t *deployment = deployment_of(row->spec, NULL);
    assert_has(deployment, row->part);
}

static const struct pod_case refusals[] = {
    {"no image", "trusted: true", "needs an image"},
    {"a provider", LIMITED ", provider: {a: b}", "provider"},
    {"berth's directory", LIMITED ", filesystem: {scratch: [{mountPath: /.berth/bin}]}", "/.berth"},
};

static void test_refusal(void **state)
{
    const struct pod_case *row = *state;
    AUTO(class_drop) const struct sandbox_class *class = class_of(row->spec);
    AUTO(berth_error_clear) struct berth_error err = {0};
    assert_int_equal(kube_check_class(class, &err), -1);
    assert_contains(err.message, row->part);
}

static void test_a_policy_lists_egress_and_has_no_rule_for_it(UNUSED void **state)
{
    AUTO(class_drop) const struct sandbox_class *class = class_of(LIMITED);
    AUTO(json_drop)
    json_t *policy =
        kube_sandbox_policy(&owner, &(struct kube_sandbox_network){class, "a", .runtime = "r"});
    assert_has(policy, "'policyTypes':['Ingress','Egress']");
    assert_has(policy, "'from':[{'podSelector':{'matchLabels':{'app.kubernetes.io/name':'a',"
                       "'app.kubernetes.io/instance':'r'}}}]");
    assert_null(kube_at(policy, "spec", "egress"));
}

static void test_adoption_opens_the_policy_and_restarts_no_pod(UNUSED void **state)
{
    const char *name = "warm-0123abcd-0123456789abcdef";
    const struct kube_owner pool = {"ns", "box", "class-uid", name, "SandboxClass"};
    const struct kube_owner claim = {"ns", "box-1-0", "uid", .lineage = name};
    AUTO(class_drop) const struct sandbox_class *class = class_of(LIMITED);
    AUTO(json_drop)
    json_t *closed =
        kube_sandbox_policy(&pool, &(struct kube_sandbox_network){class, .agent_name = "a"});
    assert_has(closed, "'policyTypes':['Ingress','Egress']}");
    assert_has(closed, "'kind':'SandboxClass','name':'box','uid':'class-uid'");

    AUTO(json_drop) json_t *waiting = kube_deployment(&pool, KUBE_SANDBOX, yaml("a: old"), "s");
    AUTO(json_drop) json_t *wanted = kube_deployment(&claim, KUBE_SANDBOX, yaml("a: new"), "s");
    json_object_set_new(json_object_get(waiting, "metadata"), "generation", json_integer(1));
    assert_false(kube_is_intact(waiting, wanted));
    AUTO(json_drop) json_t *adopted = kube_mended(waiting, wanted);
    assert_true(kube_is_intact(adopted, wanted));
    assert_true(json_equal(json_object_get(adopted, "spec"), json_object_get(waiting, "spec")));
    assert_string_equal(kube_label(adopted, KUBE_LABEL_CLAIM), "box-1-0");
    assert_string_equal(kube_label(adopted, KUBE_LABEL_WARM), KUBE_WARM_ADOPTED);
    assert_string_equal(kube_meta(adopted, "name"), kube_meta(waiting, "name"));
}

static void test_a_service_without_selector_or_ports_opens_nothing(UNUSED void **state)
{
    static const char *const services[] = {"spec: {ports: [{port: 1}]}", "spec: {selector: {a: b}}",
                                           "spec: {selector: {}, ports: [{port: 1}]}"};
    for (size_t i = 0; i < COUNT(services); i++) {
        AUTO(json_drop) json_t *service = yaml(services[i]);
        assert_null(kube_service_rule(service));
    }
    assert_null(kube_service_rule(NULL));
}

static void set_generation(json_t *object, int generation)
{
    json_object_set_new(json_object_get(object, "metadata"), "generation",
                        json_integer(generation));
}

static void test_a_deployment_is_kept_until_it_is_changed_or_cannot_serve(UNUSED void **state)
{
    AUTO(json_drop) json_t *found = deployment_of(LIMITED, NULL);
    AUTO(json_drop) json_t *newer = deployment_of(LIMITED ", env: [{name: A}]", NULL);
    AUTO(json_drop) json_t *moved = deployment_of(LIMITED ", ports: [{name: a, port: 1}]", NULL);
    AUTO(json_drop) json_t *proxied = deployment_of(LIMITED, "10.0.0.1:3128");
    set_generation(found, 1);
    assert_true(kube_is_intact(found, newer));
    assert_false(kube_is_intact(found, moved));
    assert_false(kube_is_intact(found, proxied));

    set_generation(found, 2);
    json_set_text((json_t *)kube_at(found, "metadata", "annotations"), "theirs", "kept");
    assert_false(kube_is_intact(found, newer));
    AUTO(json_drop) json_t *mended = kube_mended(found, newer);
    set_generation(mended, 3);
    assert_true(kube_is_intact(mended, newer));
    assert_string_equal(kube_annotation(mended, "theirs"), "kept");
}

static void test_a_proxy_has_no_token_and_its_secret_reads_back(UNUSED void **state)
{
    AUTO(json_drop)
    json_t *proxy =
        kube_proxy_deployment(&(struct kube_proxy){owner, {1, 1}, "i", "h:1", "n", "ca"});
    assert_has(proxy, "'automountServiceAccountToken':false");
    assert_has(proxy, "'volumes':[{'name':'keys','secret':{'secretName':'box-1-0-proxy'}}]");

    const struct kube_proxy_keys keys = {"cert\n", "key", "trusted", "a", "b", "c", "pass"};
    AUTO(json_drop) json_t *secret = kube_proxy_secret(&owner, &keys);
    AUTO(buf_free) struct buf text = {0};
    assert_true(kube_secret_read(secret, KUBE_PROXY_CERTIFICATE, &text));
    assert_string_equal(text.data, keys.certificate);
    assert_false(kube_secret_read(secret, "absent", &text));
}

#define CONTAINER(fields) "containerStatuses: [{name: sandbox, " fields "}]"
#define READY "conditions: [{type: Ready, status: 'True'}]"
#define UNSCHEDULED(message)                                                                       \
    "conditions: [{type: PodScheduled, status: 'False', message: " message "}]"

static const struct health_case {
    const char *name, *status;
    bool ready;
    int64_t deaths;
    const char *trouble, *words;
} health_cases[] = {
    {"ready", READY ", " CONTAINER("state: {running: {}}"), .ready = true},
    {"ready again", READY ", " CONTAINER("restartCount: 1, state: {running: {}}"), true,
     .deaths = 1},
    {"dead, though still called ready", READY ", " CONTAINER("state: {terminated: {exitCode: 9}}"),
     .deaths = 1, .words = "status 9"},
    {"out of memory", CONTAINER("state: {terminated: {reason: OOMKilled}}"), .deaths = 1,
     .words = "memory limit"},
    {"backing off",
     CONTAINER("restartCount: 1, state: {waiting: {reason: CrashLoopBackOff}}, "
               "lastState: {terminated: {message: \"a\\n\\e[2Jb\\n\"}}"),
     .deaths = 2, .words = "printing: \\x1b[2Jb"},
    {"evicted", "phase: Failed, reason: Evicted, message: full", .deaths = 1,
     .words = "Evicted: full"},
    {"no such image", CONTAINER("state: {waiting: {reason: ErrImagePull, message: not found}}"),
     .trouble = "LaunchFailed", .words = "ErrImagePull: not found"},
    {"a busy registry",
     CONTAINER("state: {waiting: {reason: ErrImagePull, message: pull QPS exceeded}}"),
     .trouble = "NotReady"},
    {"no such command", CONTAINER("state: {terminated: {message: \"error no x\\n\"}}"), .deaths = 1,
     .trouble = "LaunchFailed", .words = "no x"},
    {"another volume",
     CONTAINER("state: {terminated: {reason: StartError, message: stat " KUBE_FIRST_PROCESS "}}"),
     .deaths = 1, .trouble = "WorkspaceFailed"},
    {"a copy of the volume", CONTAINER("state: {terminated: {message: error " KUBE_LOCK "}}"),
     .deaths = 1, .trouble = "WorkspaceFailed"},
    {"no room yet", UNSCHEDULED("Insufficient cpu"), .trouble = "NotReady", .words = "cpu"},
    {"no volume", UNSCHEDULED("persistentvolumeclaim c not found"), .trouble = "WorkspaceFailed"},
};

static void test_health(void **state)
{
    const struct health_case *row = *state;
    AUTO(mem_free)
    char *text = mem_format(
        "{metadata: {labels: {" KUBE_LABEL_COMPONENT ": sandbox}}, status: {%s}}", row->status);
    AUTO(json_drop) json_t *pod = yaml(text);
    AUTO(kube_health_free) struct kube_health health = kube_pod_health(pod);
    assert_int_equal(health.ready, row->ready);
    assert_int_equal(health.deaths, row->deaths);
    assert_true(text_equal(health.trouble.reason, row->trouble));
    if (row->words != NULL)
        assert_contains(row->trouble != NULL ? health.trouble.message : health.death.message,
                        row->words);
}

static const struct failure_case {
    const char *name, *message, *reason;
} failure_cases[] = {
    {"a quota", "pods p is forbidden: exceeded quota: q", "LaunchFailed"},
    {"Pod Security", "pods p is forbidden: violates PodSecurity", "LaunchFailed"},
    {"a webhook's refusal", "admission webhook w denied the request", "LaunchFailed"},
    {"a webhook that is down", "Internal error occurred: failed calling webhook", "NotReady"},
    {"a new namespace", "pods p is forbidden: error looking up service account", "NotReady"},
    {"a new quota", "pods p is forbidden: status unknown for quota: q", "NotReady"},
};

static void test_failure_to_make_a_pod(void **state)
{
    const struct failure_case *row = *state;
    AUTO(mem_free)
    char *text =
        mem_format("status: {conditions: [{type: ReplicaFailure, status: 'True', message: '%s'}]}",
                   row->message);
    AUTO(json_drop) json_t *deployment = yaml(text);
    AUTO(berth_error_clear) struct berth_error trouble = {0};
    kube_deployment_trouble(deployment, &trouble);
    assert_string_equal(trouble.reason, row->reason);
    assert_contains(trouble.message, row->message);
}

static void test_a_node_that_lacks_the_runtime_is_final(UNUSED void **state)
{
    AUTO(json_drop)
    json_t *events = yaml("[{message: 'no runtime for \"runsc\" is configured'}, {message: slow}]");
    AUTO(berth_error_clear) struct berth_error trouble = {0};
    kube_events_trouble(events, &trouble);
    assert_string_equal(trouble.reason, "LaunchFailed");
    json_array_remove(events, 0);
    kube_events_trouble(events, &trouble);
    assert_string_equal(trouble.reason, "NotReady");
}

/* The policy is made at second 10 and its binding at 20; each row changes them. */
static const struct proof_case {
    const char *name, *policy, *binding;
    int64_t claim_ms;
    bool proven;
} proof_cases[] = {
    {"past the margin", "{}", "{}", 23000, true},
    {"within the margin", "{}", "{}", 22000, false},
    {"a policy that is newer", "metadata: {creationTimestamp: '1970-01-01T00:00:40Z'}", "{}", 30000,
     false},
    {"a policy changed and changed back", "metadata: {generation: 3}", "{}", 30000, false},
    {"a binding changed and changed back", "{}", "metadata: {generation: 3}", 30000, false},
    {"a policy that fails open", "spec: {failurePolicy: Ignore}", "{}", 30000, false},
    {"another operator's",
     "spec: {matchConditions: [{name: not-the-operator, expression: 'false'}]}", "{}", 30000,
     false},
    {"a binding that only warns", "{}", "spec: {validationActions: [Warn]}", 30000, false},
    {"a binding of some namespaces", "{}", "spec: {matchResources: {}}", 30000, false},
    {"a binding of another policy", "{}", "spec: {policyName: q}", 30000, false},
};

static void test_proof(void **state)
{
    const struct proof_case *row = *state;
    AUTO(json_drop) json_t *spec = kube_admission_spec("system:serviceaccount:a:b");
    AUTO(json_drop)
    json_t *policy =
        yaml("metadata: {name: p, generation: 1, creationTimestamp: '1970-01-01T00:00:10Z'}");
    AUTO(json_drop)
    json_t *binding = yaml("{metadata: {generation: 1, creationTimestamp: '1970-01-01T00:00:20Z'},"
                           " spec: {policyName: p, validationActions: [Deny]}}");
    json_object_set_new(policy, "spec", json_deep_copy(spec));
    AUTO(json_drop) json_t *policy_change = yaml(row->policy);
    AUTO(json_drop) json_t *binding_change = yaml(row->binding);
    json_object_update_recursive(policy, policy_change);
    json_object_update_recursive(binding, binding_change);

    int64_t since_ms = kube_admission_since(spec, policy, binding);
    assert_int_equal(kube_admission_check(since_ms, row->claim_ms, NULL) == 0, row->proven);
    assert_int_equal(kube_admission_since(spec, NULL, binding), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_policy_lists_egress_and_has_no_rule_for_it),
        cmocka_unit_test(test_adoption_opens_the_policy_and_restarts_no_pod),
        cmocka_unit_test(test_a_service_without_selector_or_ports_opens_nothing),
        cmocka_unit_test(test_a_deployment_is_kept_until_it_is_changed_or_cannot_serve),
        cmocka_unit_test(test_a_proxy_has_no_token_and_its_secret_reads_back),
        cmocka_unit_test(test_a_node_that_lacks_the_runtime_is_final),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) + run_table(pod_cases, test_pod) +
           run_table(refusals, test_refusal) + run_table(health_cases, test_health) +
           run_table(failure_cases, test_failure_to_make_a_pod) +
           run_table(proof_cases, test_proof);
}
