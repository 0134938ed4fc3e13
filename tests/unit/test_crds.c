/* crds/ says nothing that berth's own checks would miss, and agrees with the table of kinds. */
#include <regex.h>
#include <string.h>

#include "proto/resource/claim.h"
#include "proto/resource/crd.h"
#include "proto/schema/schema.h"
#include "runtime/base/text.h"
#include "tests/support/test.h"

/* What proto/schema enforces. `format` appears only on what berth itself writes. */
static const char keywords[] =
    " type description default required properties items enum pattern format minimum maximum"
    " additionalProperties minLength maxLength minItems maxItems"
    " x-kubernetes-int-or-string x-kubernetes-validations"
    " x-kubernetes-list-type x-kubernetes-list-map-keys x-kubernetes-preserve-unknown-fields ";

static void check_pattern(const json_t *schema)
{
    regex_t regex;
    assert_int_equal(regcomp(&regex, json_get_text(schema, "pattern"), REG_EXTENDED), 0);
    regfree(&regex);
    assert_non_null(json_get_text(schema, "description"));
}

static void check_rule(const json_t *rule, bool is_applied)
{
    const char *text = json_get_text(rule, "rule");
    AUTO(berth_error_clear) struct berth_error err = {0};
    AUTO(cel_free) struct cel_program *program = schema_compile_rule(text, &err);
    if (program == NULL)
        fail_msg("%s: %s", text, err.message);
    if (is_applied && cel_uses(program, "oldSelf"))
        fail_msg("admission does not see the stored resource, so it would skip: %s", text);
    assert_null(strstr(text, "__")); /* Kubernetes' escapes in names. */

    const char *member = json_get_text(rule, "fieldPath");
    assert_true(member == NULL || (member[0] == '.' && strpbrk(member + 1, ".[") == NULL));
    assert_non_null(json_get_text(rule, "message"));
    assert_int_equal(json_object_size(rule), member != NULL ? 3 : 2);
}

static void check_schema(json_t *schema, bool is_applied)
{
    const char *key;
    json_t *value;
    json_object_foreach(schema, key, value) {
        AUTO(mem_free) char *word = mem_format(" %s ", key);
        assert_contains(keywords, word);
    }
    if (json_object_get(schema, "pattern") != NULL)
        check_pattern(schema);
    assert_true(json_array_size(json_object_get(schema, "x-kubernetes-list-map-keys")) <= 1);

    size_t index;
    json_array_foreach(json_object_get(schema, "x-kubernetes-validations"), index, value)
        check_rule(value, is_applied);
    json_object_foreach(json_object_get(schema, "properties"), key, value) {
        if (json_get_text(value, "description") == NULL && !text_equal(key, "metadata"))
            fail_msg("%s has no description", key);
        check_schema(value, is_applied);
    }
    if (json_object_get(schema, "items") != NULL)
        check_schema(json_object_get(schema, "items"), is_applied);
}

static const struct crd_case {
    const char *name;
    enum kind kind;
} crds[] = {
    {"SandboxClass", KIND_CLASS},
    {"ClusterSandboxClass", KIND_CLUSTER_CLASS},
    {"ToolRegistry", KIND_REGISTRY},
    {"AgentRuntime", KIND_RUNTIME},
    {"Workspace", KIND_WORKSPACE},
    {"SandboxClaim", KIND_CLAIM},
    {"ToolPolicy", KIND_POLICY},
    {"Connection", KIND_CONNECTION},
    {"Host", KIND_HOST},
};
_Static_assert(COUNT(crds) == KIND_VISIBLE_COUNT, "every visible kind has a definition");

static void test_crd(void **state)
{
    const struct crd_case *row = *state;
    const struct kind_info *info = kind_info(row->kind);
    AUTO(json_drop) json_t *crd = crd_load(row->kind);
    const json_t *spec = json_object_get(crd, "spec");
    const json_t *names = json_object_get(spec, "names");
    assert_string_equal(json_get_text(names, "kind"), info->name);
    assert_string_equal(json_get_text(names, "plural"), info->plural);
    assert_string_equal(json_get_text(spec, "scope"), info->namespaced ? "Namespaced" : "Cluster");

    AUTO(strlist_free) struct strlist aliases = {0};
    json_get_strlist(names, "shortNames", &aliases);
    strlist_add(&aliases, json_get_text(names, "singular"));
    strlist_add(&aliases, info->plural);
    assert_true(strlist_has(&aliases, info->short_name));
    assert_true(strlist_has(&aliases, info->short_plural));
    check_schema(crd_schema(crd), !info->written_by_berth);
}

static void test_both_kinds_of_class_have_one_schema(void **state UNUSED)
{
    AUTO(json_drop) json_t *class = crd_load(KIND_CLASS);
    AUTO(json_drop) json_t *cluster_class = crd_load(KIND_CLUSTER_CLASS);
    if (!json_equal(json_object_get(json_object_get(class, "spec"), "versions"),
                    json_object_get(json_object_get(cluster_class, "spec"), "versions")))
        fail_msg("copy `versions` from crds/sandboxclasses.yaml to clustersandboxclasses.yaml");
}

/* An API server would drop a field that the schema lacks. */
static void test_the_schema_has_all_that_berth_writes_in_a_claim(void **state UNUSED)
{
    char *texts[] = {"A=a", NULL};
    const struct claim_record claim = {
        .namespace = "n",
        .name = "c",
        .spec = {.runtime = "r",
                 .session = "s",
                 .handle = "a/b",
                 .class_name = "c",
                 .target_path = "t",
                 .workspace_ref = "w",
                 .arrival = 1,
                 .attempt = 1,
                 .replaces = "b",
                 .overrides = {"l",
                               {texts, 1},
                               "/d",
                               "/f",
                               "https://git.example/a",
                               {texts, 1},
                               .writable_git = true}},
        .status = {.reason = "R",
                   .message = "m",
                   .since_ms = 1,
                   .directory = "d",
                   .previous_work = "p",
                   .revision = "r",
                   .last_used_ms = 1,
                   .used_until_ms = 1,
                   .addresses = {&(struct address){"n", "a"}, 1},
                   .conditions = {&(struct condition){"T", true, "R", "m", 1}, 1}},
    };
    AUTO(json_drop) json_t *json = claim_encode(&claim);
    json_object_del(json, "metadata");
    AUTO(json_drop) json_t *crd = crd_load(KIND_CLAIM);
    AUTO(berth_error_clear) struct berth_error err = {0};
    AUTO(schema_checker_free)
    struct schema_checker checker = {.refusal.err = &err};
    if (schema_apply(&checker, crd_schema(crd), json) < 0)
        fail_msg("%s", err.message);
    assert_non_null(json_object_get(json, "status"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_both_kinds_of_class_have_one_schema),
        cmocka_unit_test(test_the_schema_has_all_that_berth_writes_in_a_claim),
    };
    return run_table(crds, test_crd) + cmocka_run_group_tests(tests, NULL, NULL);
}
