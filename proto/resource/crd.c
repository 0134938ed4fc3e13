#include "proto/resource/crd.h"

#include <assert.h>

#include "proto/yaml/read.h"

static const char classes[] = {
#include "crds/sandboxclasses.yaml.inc"
};
static const char cluster_classes[] = {
#include "crds/clustersandboxclasses.yaml.inc"
};
static const char registries[] = {
#include "crds/toolregistries.yaml.inc"
};
static const char runtimes[] = {
#include "crds/agentruntimes.yaml.inc"
};
static const char workspaces[] = {
#include "crds/workspaces.yaml.inc"
};
static const char policies[] = {
#include "crds/toolpolicies.yaml.inc"
};
static const char claims[] = {
#include "crds/sandboxclaims.yaml.inc"
};
static const char connections[] = {
#include "crds/connections.yaml.inc"
};
static const char hosts[] = {
#include "crds/hosts.yaml.inc"
};

static const char *const files[KIND_COUNT] = {
    [KIND_CLASS] = classes,    [KIND_CLUSTER_CLASS] = cluster_classes, [KIND_REGISTRY] = registries,
    [KIND_RUNTIME] = runtimes, [KIND_WORKSPACE] = workspaces,          [KIND_CLAIM] = claims,
    [KIND_POLICY] = policies,  [KIND_CONNECTION] = connections,        [KIND_HOST] = hosts,
};

json_t *crd_load(enum kind kind)
{
    assert(files[kind] != NULL);
    AUTO(json_drop) json_t *documents = yaml_read_trusted(files[kind]);
    return json_incref(json_array_get(documents, 0));
}

static const json_t *version(const json_t *crd)
{
    return json_array_get(json_object_get(json_object_get(crd, "spec"), "versions"), 0);
}

json_t *crd_schema(const json_t *crd)
{
    return json_object_get(json_object_get(version(crd), "schema"), "openAPIV3Schema");
}

const json_t *crd_columns(const json_t *crd)
{
    return json_object_get(version(crd), "additionalPrinterColumns");
}
