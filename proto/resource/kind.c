#include "proto/resource/kind.h"

#include <strings.h>

#include "runtime/base/text.h"

static const struct kind_info kinds[KIND_COUNT] = {
    [KIND_CLASS] = {"SandboxClass", "sandboxclasses", "class", "classes", .namespaced = true},
    [KIND_CLUSTER_CLASS] = {"ClusterSandboxClass", "clustersandboxclasses", "clusterclass",
                            "clusterclasses", .namespaced = false},
    [KIND_REGISTRY] = {"ToolRegistry", "toolregistries", "registry", "registries",
                       .namespaced = true},
    [KIND_RUNTIME] = {"AgentRuntime", "agentruntimes", "runtime", "runtimes", .namespaced = true},
    [KIND_WORKSPACE] = {"Workspace", "workspaces", "workspace", "workspaces", .namespaced = false},
    [KIND_POLICY] = {"ToolPolicy", "toolpolicies", "policy", "policies", .namespaced = true},
    [KIND_CLAIM] = {"SandboxClaim", "sandboxclaims", "claim", "claims", .namespaced = true,
                    .written_by_berth = true},
    [KIND_CONNECTION] = {"Connection", "connections", "conn", "conns", .namespaced = true},
    [KIND_HOST] = {"Host", "hosts", "host", "hosts", .namespaced = true, .written_by_berth = true},
    [KIND_TOKEN] = {"Token", "tokens", "token", "tokens", .namespaced = false,
                    .written_by_berth = true},
    [KIND_SECRET] = {"SharedSecret", "sharedsecrets", "secret", "secrets", .namespaced = false,
                     .written_by_berth = true},
};

const struct kind_info *kind_info(enum kind kind)
{
    return &kinds[kind];
}

bool kind_by_name(const char *name, enum kind *out)
{
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        if (text_equal(kinds[kind].name, name)) {
            *out = kind;
            return true;
        }
    }
    return false;
}

static bool answers_to(const struct kind_info *info, const char *alias)
{
    return strcasecmp(alias, info->name) == 0 || strcasecmp(alias, info->plural) == 0 ||
           strcasecmp(alias, info->short_name) == 0 || strcasecmp(alias, info->short_plural) == 0;
}

bool kind_by_alias(const char *alias, enum kind *out)
{
    for (enum kind kind = 0; kind < KIND_VISIBLE_COUNT; kind++) {
        if (answers_to(&kinds[kind], alias)) {
            *out = kind;
            return true;
        }
    }
    return false;
}
