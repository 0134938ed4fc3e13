/* What is admitted can be decoded, and admitting it again changes nothing. */
#include <assert.h>

#include "proto/resource/admit.h"
#include "proto/resource/class.h"
#include "proto/resource/manifest.h"
#include "proto/resource/registry.h"
#include "proto/resource/runtime.h"
#include "runtime/base/text.h"
#include "tests/fuzz/fuzz.h"

static void decode(const json_t *resource)
{
    AUTO(object_drop) const struct object *object = object_new(json_deep_copy(resource), NULL);
    assert(object != NULL);
    if (object->kind == KIND_CLASS || object->kind == KIND_CLUSTER_CLASS) {
        AUTO(class_drop) const struct sandbox_class *class = class_decode(object, NULL);
        assert(class->trusted || (class->cpu_millis > 0 && class->memory_bytes > 0));
    } else if (object->kind == KIND_REGISTRY) {
        AUTO(registry_drop) const struct tool_registry *registry = registry_decode(object, NULL);
        assert(registry != NULL);
    } else if (object->kind == KIND_RUNTIME) {
        struct agent_runtime runtime;
        int result = runtime_decode(object, &runtime, NULL);
        assert(result == 0 && runtime.idle_timeout_ms >= 1000);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    AUTO(json_drop) json_t *resources = json_array();
    if (manifest_read("f", (const char *)data, size, NULL, resources, &err) < 0) {
        assert(text_starts_with(err.message, "f:") && json_array_size(resources) == 0);
        return 0;
    }
    AUTO(json_drop) json_t *again = json_deep_copy(resources);
    int result = resource_admit_all(again, NULL, NULL);
    assert(result == 0 && json_equal(again, resources));
    for (size_t i = 0; i < json_array_size(resources); i++)
        decode(json_array_get(resources, i));
    return 0;
}
