#include "proto/kube/sandbox.h"

#include <inttypes.h>
#include <string.h>

#include "proto/digest.h"
#include "proto/names.h"
#include "proto/quantity.h"
#include "proto/reasons.h"
#include "runtime/base/text.h"

#define ADDRESS_VARIABLE "BERTH_POD_IP"

enum {
    FIRST_CHANNEL_PORT = 17070,
    TMP_BYTES = 1 << 30,
    /* Most sandboxes are idle most of the time. Without requests, each would reserve its limits. */
    REQUESTED_CPU_MILLIS = 10,
    REQUESTED_MEMORY_BYTES = 64 << 20,
};

static bool has_port(const struct sandbox_class *class, uint16_t number)
{
    for (size_t i = 0; i < class->port_count; i++)
        if (class->ports[i].port == number)
            return true;
    return false;
}

uint16_t kube_channel_port(const struct sandbox_class *class)
{
    uint16_t port = FIRST_CHANNEL_PORT;
    while (has_port(class, port))
        port++;
    return port;
}

static bool mounts_in(const struct sandbox_class *class, const char *directory)
{
    for (size_t i = 0; i < class->scratch_count; i++)
        if (path_is_within(class->scratch[i].mount_path, directory))
            return true;
    return path_is_within(class->workspace.mount_path, directory);
}

int kube_check_class(const struct sandbox_class *class, struct berth_error *err)
{
    if (class->image == NULL)
        return berth_fail(err, BERTH_REASON_CLASS_REFUSED,
                          "a pod needs an image; set the class's `image` to any that has a sh");
    if (class->has_provider)
        return berth_fail(err, BERTH_REASON_CLASS_REFUSED,
                          "a pod takes no provider options; remove provider, or choose the "
                          "launcher that they are for");
    if (mounts_in(class, KUBE_OWN_DIRECTORY))
        return berth_fail(err, BERTH_REASON_CLASS_REFUSED,
                          "berth keeps " KUBE_OWN_DIRECTORY
                          " for itself; choose another mountPath");
    return 0;
}

static json_t *command_of(const struct kube_sandbox *sandbox)
{
    const struct sandbox_class *class = sandbox->class;
    json_t *command = json_pack("[s, s, s,s, s,o, s,s, s,s]", KUBE_FIRST_PROCESS, "--init", "--pod",
                                "$(" ADDRESS_VARIABLE ")", "--listen",
                                json_sprintf("%u", kube_channel_port(class)), "--lock", KUBE_LOCK,
                                "--report", "/dev/termination-log");
    AUTO(strlist_free) struct strlist rest = {0};
    for (size_t i = 0; i < class->port_count; i++) {
        strlist_add(&rest, "--port");
        strlist_addf(&rest, "%u", class->ports[i].port);
    }
    if (sandbox->proxy != NULL) {
        strlist_add(&rest, "--await");
        strlist_add(&rest, sandbox->proxy);
    }
    if (sandbox->inode != 0) {
        strlist_add(&rest, "--inode");
        strlist_addf(&rest, "%" PRIu64, sandbox->inode);
    }
    if (class->command.count > 0)
        strlist_add(&rest, "--");
    strlist_add_all(&rest, &class->command);
    strlist_add_all(&rest, &class->args);
    for (size_t i = 0; i < rest.count; i++)
        json_array_append_new(command, kube_literal(rest.items[i]));
    return command;
}

static void set_variables(json_t *values, const struct strlist *variables)
{
    for (size_t i = 0; variables != NULL && i < variables->count; i++) {
        const char *variable = variables->items[i];
        size_t length = strcspn(variable, "=");
        json_object_setn_new(values, variable, length, kube_literal(variable + length + 1));
    }
}

/* clang-format off */
static json_t *environment_of(const struct kube_sandbox *sandbox)
{
    AUTO(json_drop) json_t *values = json_pack("{s:s}", "HOME", "/tmp");
    set_variables(values, &sandbox->class->env);
    set_variables(values, sandbox->env);
    json_object_del(values, ADDRESS_VARIABLE);

    json_t *env = json_pack("[{s:s, s:{s:{s:s}}}]",
                            "name", ADDRESS_VARIABLE,
                            "valueFrom", "fieldRef", "fieldPath", "status.podIP");
    const char *name;
    json_t *value;
    json_object_foreach(values, name, value)
        json_array_append_new(env, json_pack("{s:s, s:O}", "name", name, "value", value));
    return env;
}

static json_t *amounts(int64_t cpu_millis, int64_t memory_bytes)
{
    return json_pack("{s:o*, s:s*}",
                     "cpu", cpu_millis > 0 ? json_sprintf("%" PRId64 "m", cpu_millis) : NULL,
                     "memory", memory_bytes > 0 ? quantity_format(memory_bytes).text : NULL);
}

static json_t *resources_of(const struct sandbox_class *class)
{
    bool small = class->memory_bytes > 0 && class->memory_bytes < REQUESTED_MEMORY_BYTES;
    return json_pack("{s:o, s:o}",
                     "limits", amounts(class->cpu_millis, class->memory_bytes),
                     "requests", amounts(REQUESTED_CPU_MILLIS,
                                         small ? class->memory_bytes : REQUESTED_MEMORY_BYTES));
}

static json_t *content_mount(const char *mount_path, const char *sub_path, bool read_only)
{
    return json_pack("{s:s, s:s, s:s, s:b}",
                     "name", "content",
                     "mountPath", mount_path,
                     "subPath", sub_path,
                     "readOnly", read_only);
}

static void add_scratch(json_t *volumes, json_t *mounts, const struct class_volume *scratch)
{
    AUTO(mem_free) char *name = mem_format("scratch-%zu", json_array_size(volumes));
    struct quantity_text limit = quantity_format(scratch->size_limit);
    json_array_append_new(volumes, json_pack("{s:s, s:{s:s, s:s*}}",
                                             "name", name,
                                             "emptyDir",
                                               "sizeLimit", limit.text,
                                               "medium", scratch->in_memory ? "Memory" : NULL));
    json_array_append_new(mounts, json_pack("{s:s, s:s}",
                                            "name", name,
                                            "mountPath", scratch->mount_path));
}

static void add_volumes(json_t *volumes, json_t *mounts, const struct kube_sandbox *sandbox)
{
    const struct sandbox_class *class = sandbox->class;
    json_array_append_new(volumes, json_pack("{s:s, s:{s:s}}",
                                             "name", "content",
                                             "persistentVolumeClaim",
                                               "claimName", sandbox->volume));
    json_array_append_new(mounts, content_mount(class->workspace.mount_path, sandbox->directory,
                                                false));
    json_array_append_new(mounts, content_mount(KUBE_OWN_DIRECTORY "/bin", sandbox->tools, true));
    json_array_append_new(mounts, content_mount(KUBE_LOCK, sandbox->lock, false));

    bool has_tmp = text_equal(class->workspace.mount_path, "/tmp");
    for (size_t i = 0; i < class->scratch_count; i++) {
        add_scratch(volumes, mounts, &class->scratch[i]);
        has_tmp |= text_equal(class->scratch[i].mount_path, "/tmp");
    }
    if (!has_tmp)
        add_scratch(volumes, mounts, &(struct class_volume){"/tmp", .size_limit = TMP_BYTES});
    if (sandbox->proxy != NULL)
        json_array_append_new(mounts, content_mount(KUBE_TRUST, sandbox->trust, true));
}

static json_t *pod_of(const struct kube_sandbox *sandbox)
{
    const struct sandbox_class *class = sandbox->class;
    json_t *ports = json_array(), *volumes = json_array(), *mounts = json_array();
    for (size_t i = 0; i < class->port_count; i++)
        json_array_append_new(ports, json_pack("{s:i}", "containerPort", class->ports[i].port));
    add_volumes(volumes, mounts, sandbox);

    json_t *container = kube_container(KUBE_SANDBOX, class->image, class->read_only_root,
                                       kube_channel_port(class));
    json_object_update_new(container, json_pack("{s:o, s:s, s:o, s:o, s:o, s:o}",
                                                "command", command_of(sandbox),
                                                "workingDir", class->workspace.mount_path,
                                                "env", environment_of(sandbox),
                                                "ports", ports,
                                                "resources", resources_of(class),
                                                "volumeMounts", mounts));
    json_t *pod = kube_pod_spec(sandbox->user, container, volumes);
    json_object_update_new(pod, json_pack("{s:s*, s:{s:s}}",
                                          "runtimeClassName", class->runtime_class,
                                          "nodeSelector",
                                            "kubernetes.io/arch", sandbox->architecture));
    /* A lookup then fails at once, and not after the policy has dropped its packets for a while. */
    if (!class->dns)
        json_object_update_new(pod, json_pack("{s:s, s:{s:[s]}}",
                                              "dnsPolicy", "None",
                                              "dnsConfig", "nameservers", "127.0.0.1"));
    return pod;
}
/* clang-format on */

/* What others rely on: its ports, and the way to its proxy. */
static char *shape_of(const struct kube_sandbox *sandbox)
{
    AUTO(buf_free) struct buf ports = {0};
    for (size_t i = 0; i < sandbox->class->port_count; i++)
        buf_printf(&ports, "%u,", sandbox->class->ports[i].port);
    const char *parts[] = {buf_text(&ports), sandbox->proxy, sandbox->authority};
    return digest_hex(parts, sandbox->proxy != NULL ? COUNT(parts) : 1, KUBE_SHAPE_DIGITS);
}

json_t *kube_sandbox_deployment(const struct kube_sandbox *sandbox)
{
    AUTO(mem_free) char *shape = shape_of(sandbox);
    return kube_deployment(&sandbox->owner, KUBE_SANDBOX, pod_of(sandbox), shape);
}
