/* What a sandbox is made of, and the policy that its supervisor holds it to. */
#include "actors/launcher/providers/openshell/openshell.h"

#include <inttypes.h>

enum {
    /* SandboxSpec */
    SPEC_TEMPLATE = 6,
    SPEC_POLICY = 7,
    SPEC_COMMAND = 12,
    /* SandboxTemplate */
    TEMPLATE_IMAGE = 1,
    TEMPLATE_RESOURCES = 7,
    /* google.protobuf.Struct and Value, and any map's entry */
    STRUCT_FIELDS = 1,
    VALUE_STRING = 3,
    VALUE_STRUCT = 5,
    ENTRY_KEY = 1,
    ENTRY_VALUE = 2,
    /* SandboxPolicy */
    POLICY_VERSION = 1,
    POLICY_FILES = 2,
    POLICY_NETWORK = 5,
    /* FilesystemPolicy */
    FILES_WORKDIR = 1,
    FILES_READ_ONLY = 2,
    FILES_READ_WRITE = 3,
    /* NetworkPolicyRule, NetworkEndpoint and NetworkBinary */
    RULE_NAME = 1,
    RULE_ENDPOINTS = 2,
    RULE_BINARIES = 3,
    ENDPOINT_HOST = 1,
    ENDPOINT_PORT = 2,
    ENDPOINT_TLS = 4,
    BINARY_PATH = 1,
};

/* Opens an entry of a map, and its value. */
struct entry {
    size_t whole, value;
};

static struct entry open_entry(struct buf *out, uint32_t map, const char *key)
{
    size_t whole = protobuf_open(out, map);
    protobuf_add_text(out, ENTRY_KEY, key);
    return (struct entry){whole, protobuf_open(out, ENTRY_VALUE)};
}

static void close_entry(struct buf *out, struct entry entry)
{
    protobuf_close(out, entry.value);
    protobuf_close(out, entry.whole);
}

static void add_limit(struct buf *out, const char *name, int64_t amount, const char *unit)
{
    if (amount == 0)
        return;
    AUTO(mem_free) char *quantity = mem_format("%" PRId64 "%s", amount, unit);
    struct entry limit = open_entry(out, STRUCT_FIELDS, name);
    protobuf_add_text(out, VALUE_STRING, quantity);
    close_entry(out, limit);
}

/* {limits: {cpu, memory}} */
static void add_resources(struct buf *out, const struct provider_plan *plan)
{
    size_t resources = protobuf_open(out, TEMPLATE_RESOURCES);
    struct entry limits = open_entry(out, STRUCT_FIELDS, "limits");
    size_t members = protobuf_open(out, VALUE_STRUCT);
    add_limit(out, "cpu", plan->cpu_millis, "m");
    add_limit(out, "memory", plan->memory_bytes, "");
    protobuf_close(out, members);
    close_entry(out, limits);
    protobuf_close(out, resources);
}

/* The supervisor skips a read-only path that the image lacks, and makes a writable one. */
static void add_files(struct buf *out, const struct sandbox_class *class)
{
    static const char *const read_only[] = {
        "/usr", "/bin", "/sbin", "/lib",         "/lib64",    "/opt",
        "/app", "/etc", "/proc", "/dev/urandom", "/dev/zero", NULL,
    };
    static const char *const read_write[] = {"/tmp", "/dev/null", "/dev/pts", "/dev/shm", NULL};
    size_t files = protobuf_open(out, POLICY_FILES);
    protobuf_add_number(out, FILES_WORKDIR, true);
    protobuf_add_texts(out, FILES_READ_ONLY, read_only);
    protobuf_add_texts(out, FILES_READ_WRITE, read_write);
    protobuf_add_text(out, FILES_READ_WRITE, class->workspace.mount_path);
    for (size_t i = 0; i < class->scratch_count; i++)
        protobuf_add_text(out, FILES_READ_WRITE, class->scratch[i].mount_path);
    protobuf_close(out, files);
}

static void add_network(struct buf *out, const struct provider_plan *plan)
{
    struct entry rule = open_entry(out, POLICY_NETWORK, "berth");
    protobuf_add_text(out, RULE_NAME, "berth");
    for (size_t i = 0; i < plan->allowed_count; i++) {
        size_t endpoint = protobuf_open(out, RULE_ENDPOINTS);
        protobuf_add_text(out, ENDPOINT_HOST, plan->allowed[i].host);
        protobuf_add_number(out, ENDPOINT_PORT, plan->allowed[i].port);
        /* Or OpenShell's proxy would end the TLS itself, with a certificate of its own. */
        protobuf_add_text(out, ENDPOINT_TLS, "skip");
        protobuf_close(out, endpoint);
    }
    size_t binary = protobuf_open(out, RULE_BINARIES);
    protobuf_add_text(out, BINARY_PATH, "/**");
    protobuf_close(out, binary);
    close_entry(out, rule);
}

void openshell_add_spec(struct buf *out, const struct provider_plan *plan)
{
    size_t template = protobuf_open(out, SPEC_TEMPLATE);
    /* berth's default image runs as root, which OpenShell refuses. The gateway has its own. */
    protobuf_add_text(out, TEMPLATE_IMAGE, plan->class->image);
    if (plan->cpu_millis > 0 || plan->memory_bytes > 0)
        add_resources(out, plan);
    protobuf_close(out, template);

    size_t policy = protobuf_open(out, SPEC_POLICY);
    protobuf_add_number(out, POLICY_VERSION, 1);
    add_files(out, plan->class);
    add_network(out, plan);
    protobuf_close(out, policy);
    protobuf_add_texts(out, SPEC_COMMAND, (const char *[]){"sleep", "infinity", NULL});
}
