#include "proto/kube/workload.h"

#include "proto/kube/drift.h"

enum {
    GRACE_SECONDS = 2, /* The first process ends at once. */
    PROBE_SECONDS = 1,
    PROBE_TIMEOUT_SECONDS = 3,
};

/* clang-format off */
json_t *kube_container(const char *name, const char *image, bool read_only_root,
                       uint16_t probe_port)
{
    json_t *security = json_pack("{s:b, s:b, s:b, s:{s:[s]}}",
                                 "allowPrivilegeEscalation", false,
                                 "privileged", false,
                                 "readOnlyRootFilesystem", read_only_root,
                                 "capabilities", "drop", "ALL");
    json_t *probe = json_pack("{s:{s:i}, s:i, s:i}",
                              "tcpSocket", "port", probe_port,
                              "periodSeconds", PROBE_SECONDS,
                              "timeoutSeconds", PROBE_TIMEOUT_SECONDS);
    return json_pack("{s:s, s:s, s:o, s:o, s:s}",
                     "name", name,
                     "image", image,
                     "securityContext", security,
                     "readinessProbe", probe,
                     "terminationMessagePolicy", "FallbackToLogsOnError");
}

json_t *kube_pod_spec(struct kube_user user, json_t *container, json_t *volumes)
{
    json_t *security = json_pack("{s:b, s:I, s:I, s:{s:s}}",
                                 "runAsNonRoot", true,
                                 "runAsUser", (json_int_t)user.uid,
                                 "runAsGroup", (json_int_t)user.gid,
                                 "seccompProfile", "type", "RuntimeDefault");
    return json_pack("{s:b, s:b, s:i, s:o, s:[o], s:o}",
                     "automountServiceAccountToken", false,
                     "enableServiceLinks", false,
                     "terminationGracePeriodSeconds", GRACE_SECONDS,
                     "securityContext", security,
                     "containers", container,
                     "volumes", volumes);
}

json_t *kube_deployment(const struct kube_owner *owner, const char *component, json_t *pod_spec,
                        const char *shape)
{
    json_t *template = json_pack("{s:{s:o}, s:o}",
                                 "metadata", "labels", kube_labels(owner, component),
                                 "spec", pod_spec);
    json_t *spec = json_pack("{s:i, s:{s:s}, s:i, s:{s:o}, s:o}",
                             "replicas", 1,
                             "strategy", "type", "Recreate",
                             "revisionHistoryLimit", 0,
                             "selector", "matchLabels", kube_selector(owner, component),
                             "template", template);
    json_t *deployment = kube_object("apps/v1", "Deployment", owner, component, spec);
    json_object_set_new(json_object_get(deployment, "metadata"), "annotations",
                        json_pack("{s:s, s:s}",
                                  KUBE_ANNOTATION_GENERATION, "1",
                                  KUBE_ANNOTATION_SHAPE, shape));
    return deployment;
}
/* clang-format on */

json_t *kube_literal(const char *text)
{
    AUTO(buf_free) struct buf escaped = {0};
    for (; *text != '\0'; text++) {
        if (*text == '$')
            buf_add_char(&escaped, '$');
        buf_add_char(&escaped, *text);
    }
    return json_text(buf_text(&escaped));
}
