#include "proto/resource/class.h"

#include <stdlib.h>

#include "proto/digest.h"
#include "proto/duration.h"
#include "proto/quantity.h"
#include "runtime/base/text.h"

enum {
    REVISION_DIGITS = 16
};

/* A quantity in a class is an integer or a string. Each gives 0 if there is none. */
static int64_t class_bytes(const json_t *quantity)
{
    int64_t bytes;
    return quantity_parse(json_string_value(quantity), &bytes) ? bytes
                                                               : json_integer_value(quantity);
}

static int64_t class_cpu_millis(const json_t *quantity)
{
    int64_t millis;
    if (quantity_parse_millis(json_string_value(quantity), &millis))
        return millis;
    return __builtin_mul_overflow(json_integer_value(quantity), 1000, &millis) ? 0 : millis;
}

/* Keys are sorted, so that the order in which they were written is no change. */
static char *revision_of(const json_t *spec)
{
    AUTO(mem_free) char *text = json_dumps(spec, JSON_COMPACT | JSON_SORT_KEYS);
    return digest_hex((const char *const[]){text}, 1, REVISION_DIGITS);
}

static void decode_process(const json_t *spec, struct sandbox_class *class)
{
    json_get_strlist(spec, "command", &class->command);
    json_get_strlist(spec, "args", &class->args);
    const json_t *env = json_object_get(spec, "env");
    for (size_t i = 0; i < json_array_size(env); i++) {
        const json_t *variable = json_array_get(env, i);
        strlist_addf(&class->env, "%s=%s", json_get_text(variable, "name"),
                     json_get_text(variable, "value"));
    }
    const json_t *ports = json_object_get(spec, "ports");
    class->port_count = json_array_size(ports);
    class->ports = mem_array(class->port_count, sizeof *class->ports);
    for (size_t i = 0; i < class->port_count; i++) {
        const json_t *port = json_array_get(ports, i);
        class->ports[i].name = json_get_text(port, "name");
        class->ports[i].port = (uint16_t)json_get_int(port, "port", 0);
    }
}

static void decode_limits(const json_t *spec, struct sandbox_class *class)
{
    const json_t *limits = json_object_get(json_object_get(spec, "resources"), "limits");
    class->cpu_millis = class_cpu_millis(json_object_get(limits, "cpu"));
    class->memory_bytes = class_bytes(json_object_get(limits, "memory"));
    class->max_processes = json_get_int(spec, "maxProcesses", 0);
    class->trusted = json_get_bool(spec, "trusted", false);
}

static void decode_launch(const json_t *spec, struct sandbox_class *class)
{
    const char *rootfs = json_get_text(spec, "rootfs");
    class->image = json_get_text(spec, "image");
    class->rootfs = text_equal(rootfs, "host") ? NULL : rootfs;
    class->runtime_class = json_get_text(spec, "runtimeClassName");
    class->launcher = json_get_text(spec, "launcher");
    class->has_provider = json_object_size(json_object_get(spec, "provider")) > 0;
    class->warm = json_get_int(spec, "warm", 0);
}

static void decode_egress(const json_t *egress, struct sandbox_class *class)
{
    const json_t *services = json_object_get(egress, "allowedServices");
    class->dns = json_get_bool(egress, "dns", false);
    class->service_count = json_array_size(services);
    class->services = mem_array(class->service_count, sizeof *class->services);
    for (size_t i = 0; i < class->service_count; i++) {
        class->services[i].name = json_get_text(json_array_get(services, i), "name");
        class->services[i].namespace = json_get_text(json_array_get(services, i), "namespace");
    }
    class->has_egress = class->dns || class->service_count > 0;
}

static struct class_volume decode_volume(const json_t *volume)
{
    return (struct class_volume){
        .mount_path = json_get_text(volume, "mountPath"),
        .size_limit = class_bytes(json_object_get(volume, "sizeLimit")),
        .in_memory = text_equal(json_get_text(volume, "medium"), "Memory"),
    };
}

static void decode_filesystem(const json_t *filesystem, struct sandbox_class *class)
{
    class->read_only_root = json_get_bool(filesystem, "readOnlyRoot", true);
    class->workspace = decode_volume(json_object_get(filesystem, "workspace"));
    const json_t *scratch = json_object_get(filesystem, "scratch");
    class->scratch_count = json_array_size(scratch);
    class->scratch = mem_array(class->scratch_count, sizeof *class->scratch);
    for (size_t i = 0; i < class->scratch_count; i++)
        class->scratch[i] = decode_volume(json_array_get(scratch, i));
}

const struct sandbox_class *class_decode(const struct object *object, struct berth_error *err)
{
    const json_t *spec = object->spec;
    int64_t startup_timeout_ms;
    if (!duration_parse(json_get_text(spec, "startupTimeout"), &startup_timeout_ms)) {
        berth_fail(err, BERTH_REASON_BAD_REQUEST, "class %s has no valid startupTimeout",
                   object->name);
        return NULL;
    }
    struct sandbox_class *class = mem_zalloc(sizeof *class);
    class->object = object_hold(object);
    class->revision = revision_of(spec);
    class->startup_timeout_ms = startup_timeout_ms;
    decode_process(spec, class);
    decode_limits(spec, class);
    decode_launch(spec, class);
    decode_egress(json_object_get(spec, "egress"), class);
    decode_filesystem(json_object_get(spec, "filesystem"), class);
    return class;
}

const struct sandbox_class *class_hold(const struct sandbox_class *class)
{
    if (class != NULL)
        refs_hold(&class->refs);
    return class;
}

void class_drop(const struct sandbox_class **class)
{
    struct sandbox_class *held = mem_take(class);
    if (held == NULL || !refs_drop(&held->refs))
        return;
    object_drop(&held->object);
    free(held->revision);
    strlist_free(&held->command);
    strlist_free(&held->args);
    strlist_free(&held->env);
    free(held->ports);
    free(held->services);
    free(held->scratch);
    free(held);
}

const struct class_port *class_find_port(const struct sandbox_class *class, const char *name)
{
    for (size_t i = 0; i < class->port_count; i++) {
        if (text_equal(class->ports[i].name, name))
            return &class->ports[i];
    }
    return NULL;
}
