#include "proto/kube/admission.h"

#include "proto/kube/meta.h"
#include "proto/yaml/read.h"
#include "runtime/base/timestamp.h"

static const char policy_text[] = {
#include "helm/files/claims-policy.yaml.inc"
};

json_t *kube_admission_spec(const char *username)
{
    AUTO(json_drop) json_t *documents = yaml_read_trusted(policy_text);
    json_t *spec = json_incref(json_array_get(documents, 0));
    json_object_set_new(json_array_get(json_object_get(spec, "matchConditions"), 0), "expression",
                        json_sprintf("request.userInfo.username != '%s'", username));
    return spec;
}

/* A spec that was changed and changed back has a later generation. */
static int64_t unaltered_since(const json_t *object, const json_t *spec)
{
    int64_t created_ms;
    bool unaltered = json_equal(json_object_get(object, "spec"), spec) &&
                     json_integer_value(kube_at(object, "metadata", "generation")) == 1 &&
                     timestamp_parse(kube_meta(object, "creationTimestamp"), &created_ms);
    return unaltered ? created_ms : 0;
}

int64_t kube_admission_since(const json_t *spec, const json_t *policy, const json_t *binding)
{
    AUTO(json_drop)
    json_t *binds = json_pack("{s:s?, s:[s]}", "policyName", kube_meta(policy, "name"),
                              "validationActions", "Deny");
    int64_t policy_ms = unaltered_since(policy, spec), binding_ms = unaltered_since(binding, binds);
    if (policy_ms == 0 || binding_ms == 0)
        return 0;
    return policy_ms > binding_ms ? policy_ms : binding_ms;
}

int kube_admission_check(int64_t since_ms, int64_t created_ms, struct berth_error *err)
{
    if (since_ms == 0)
        return berth_fail(
            err, BERTH_REASON_FORBIDDEN,
            "the chart's ValidatingAdmissionPolicy or its binding is missing, has been "
            "changed, or names another operator; delete what is left of them and run "
            "`helm upgrade`");
    if (created_ms < since_ms + KUBE_ADMISSION_MARGIN_MS)
        return berth_fail(err, BERTH_REASON_FORBIDDEN,
                          "the claim was created before the admission policy of %s was in force; "
                          "release it and acquire it again",
                          timestamp_format_seconds(since_ms).text);
    return 0;
}
