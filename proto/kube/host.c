#include "proto/kube/host.h"

#include <inttypes.h>
#include <string.h>

#include "proto/kube/workload.h"
#include "proto/kubeapi/answer.h"
#include "runtime/base/text.h"

#define LABEL_HOST "berth.dev/host-sandbox"

enum {
    USER_ID = 65532
};

/* clang-format off */
static json_t *object_of(const char *api_version, const char *kind, const char *name,
                         const char *key, json_t *body)
{
    return json_pack("{s:s, s:s, s:{s:s, s:{s:s, s:s}}, s:o}",
                     "apiVersion", api_version,
                     "kind", kind,
                     "metadata", "name", name,
                                 "labels", KUBE_MANAGED_BY_LABEL, "berth", LABEL_HOST, name,
                     key, body);
}

static void add_volume(json_t *volumes, json_t *mounts, const struct class_volume *volume)
{
    AUTO(mem_free) char *name = mem_format("volume-%zu", json_array_size(volumes));
    json_t *source = json_pack("{s:s*}", "medium", volume->in_memory ? "Memory" : NULL);
    if (volume->size_limit > 0)
        json_set_text(source, "sizeLimit", text_decimal((uint64_t)volume->size_limit).text);
    json_array_append_new(volumes, json_pack("{s:s, s:o}", "name", name, "emptyDir", source));
    json_array_append_new(mounts,
                          json_pack("{s:s, s:s}", "name", name, "mountPath", volume->mount_path));
}

static json_t *resources_of(const struct sandbox_class *class)
{
    json_t *limits = json_object();
    if (class->cpu_millis > 0)
        json_object_set_new(limits, "cpu", json_sprintf("%" PRId64 "m", class->cpu_millis));
    if (class->memory_bytes > 0)
        json_object_set_new(limits, "memory", json_sprintf("%" PRId64, class->memory_bytes));
    return json_pack("{s:o}", "limits", limits);
}

json_t *kube_host_pod(const char *name, const struct sandbox_class *class)
{
    json_t *volumes = json_array();
    json_t *mounts = json_array();
    bool has_tmp = text_equal(class->workspace.mount_path, "/tmp");
    add_volume(volumes, mounts, &class->workspace);
    for (size_t i = 0; i < class->scratch_count; i++) {
        add_volume(volumes, mounts, &class->scratch[i]);
        has_tmp |= text_equal(class->scratch[i].mount_path, "/tmp");
    }
    if (!has_tmp)
        add_volume(volumes, mounts, &(struct class_volume){"/tmp", class->workspace.size_limit,
                                                           .in_memory = false});

    json_t *container = kube_container("host", class->image, class->read_only_root, 0);
    json_object_del(container, "readinessProbe"); /* It listens on no port. */
    json_object_update_new(container, json_pack("{s:[s], s:[{s:{s:s}}], s:o, s:o}",
                                                "command", "berth-host",
                                                "envFrom", "secretRef", "name", name,
                                                "resources", resources_of(class),
                                                "volumeMounts", mounts));
    json_t *spec = kube_pod_spec((struct kube_user){USER_ID, USER_ID}, container, volumes);
    json_set_text(spec, "restartPolicy", "Never");
    return object_of("v1", "Pod", name, "spec", spec);
}

json_t *kube_host_secret(const char *name, json_t *variables)
{
    return object_of("v1", "Secret", name, "stringData", variables);
}

json_t *kube_host_policy(const char *name, const struct endpoint *allowed, size_t count)
{
    json_t *rules = count > 0 ? json_array() : json_pack("[{}]");
    for (size_t i = 0; i < count; i++) {
        json_t *cidr = json_sprintf("%s/%d", allowed[i].host,
                                    strchr(allowed[i].host, ':') != NULL ? 128 : 32);
        json_array_append_new(rules, json_pack("{s:[{s:{s:o}}], s:[{s:s, s:i}]}",
                                               "to", "ipBlock", "cidr", cidr,
                                               "ports", "protocol", "TCP", "port", allowed[i].port));
    }
    return object_of("networking.k8s.io/v1", "NetworkPolicy", name, "spec",
                     json_pack("{s:{s:{s:s}}, s:[s, s], s:o}",
                               "podSelector", "matchLabels", LABEL_HOST, name,
                               "policyTypes", "Ingress", "Egress",
                               "egress", rules));
}
/* clang-format on */
