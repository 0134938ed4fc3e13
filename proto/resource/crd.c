#include "proto/resource/crd.h"

#include <assert.h>

#include "proto/yaml/read.h"

static const char classes[] = {
#include "crds/sandboxclasses.yaml.inc"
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

static const struct {
    const char *text;
    size_t item; /* Its place, if the file is a List. */
} files[KIND_COUNT] = {
    [KIND_CLASS] = {classes, 0},        [KIND_CLUSTER_CLASS] = {classes, 1},
    [KIND_REGISTRY] = {registries, 0},  [KIND_RUNTIME] = {runtimes, 0},
    [KIND_WORKSPACE] = {workspaces, 0}, [KIND_CLAIM] = {claims, 0},
    [KIND_POLICY] = {policies, 0},      [KIND_CONNECTION] = {connections, 0},
};

json_t *crd_load(enum kind kind)
{
    assert(files[kind].text != NULL);
    AUTO(json_drop) json_t *documents = yaml_read_trusted(files[kind].text);
    const json_t *items = json_object_get(json_array_get(documents, 0), "items");
    return json_incref(json_array_get(items != NULL ? items : documents, files[kind].item));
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
