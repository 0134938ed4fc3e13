#include "bench/namespace.h"

#include <stdlib.h>

#include "proto/resource/object.h"
#include "proto/yaml/read.h"
#include "runtime/base/random.h"

#define RESOURCES                                                                                  \
    "kind: SandboxClass\n"                                                                         \
    "metadata: {name: codegen}\n"                                                                  \
    "spec: %s\n"                                                                                   \
    "---\n"                                                                                        \
    "kind: ToolRegistry\n"                                                                         \
    "metadata: {name: default}\n"                                                                  \
    "spec: {sandboxes: [{name: codegen, class: {name: codegen}, handlers: [{name: tools}]}]}\n"    \
    "---\n"                                                                                        \
    "kind: AgentRuntime\n"                                                                         \
    "metadata: {name: default}\n"                                                                  \
    "spec: {sandbox: {}}\n"

struct kube_cluster *cluster_open(const struct bench *bench)
{
    struct berth_error err = {0};
    setenv("KUBECONFIG", bench->kubeconfig, true);
    struct kube_cluster *cluster = kube_cluster_open(&(struct kube_cluster_options){0}, &err);
    if (cluster == NULL)
        bench_fail("%s", err.message);
    return cluster;
}

json_t *cluster_call(struct kube_cluster *cluster, enum kube_verb verb, struct kube_path path,
                     json_t *body)
{
    AUTO(json_drop) json_t *owned = body;
    struct berth_error err = {0};
    json_t *answer = NULL;
    const struct kube_request request = {verb, path, .body = owned, .unfenced = true};
    if (kube_fetch(cluster, &request, &answer, &err) < 0)
        bench_fail("%s: %s", path.plural, err.message);
    return answer;
}

char *namespace_make(struct kube_cluster *cluster, const char *class_spec)
{
    AUTO(mem_free) char *mark = random_hex(4);
    char *name = mem_format("berth-bench-%s", mark);
    json_decref(cluster_call(cluster, KUBE_CREATE, (struct kube_path){"v1", .plural = "namespaces"},
                             json_pack("{s:{s:s}}", "metadata", "name", name)));
    AUTO(mem_free) char *resources = mem_format(RESOURCES, class_spec);
    AUTO(json_drop) json_t *documents = yaml_read_trusted(resources);
    for (size_t i = 0; i < json_array_size(documents); i++) {
        json_t *resource = json_incref(json_array_get(documents, i));
        enum kind kind = KIND_CLASS;
        kind_by_name(json_get_text(resource, "kind"), &kind);
        json_set_text(resource, "apiVersion", BERTH_API_VERSION);
        const struct kube_path path = {BERTH_API_VERSION, kind_info(kind)->plural,
                                       .namespace = name};
        json_decref(cluster_call(cluster, KUBE_CREATE, path, resource));
    }
    return name;
}

void namespace_remove(struct kube_cluster *cluster, char *name)
{
    json_decref(cluster_call(cluster, KUBE_DELETE,
                             (struct kube_path){"v1", "namespaces", .name = name}, NULL));
    free(name);
}
