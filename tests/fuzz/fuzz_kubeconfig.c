/* A file either gives a server to talk to, or is refused with a reason. */
#include "tests/fuzz/fuzz.h"

#include <assert.h>

#include "proto/kubeapi/config.h"
#include "runtime/base/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    AUTO(json_drop) json_t *merged = json_object();
    AUTO(kubeconfig_free) struct kubeconfig config = {0};
    if (kubeconfig_merge(merged, "/kube/config", (const char *)data, size, &err) < 0 ||
        kubeconfig_select(merged, NULL, &config, &err) < 0) {
        assert(err.message != NULL);
    } else {
        bool has_secret = config.token.text != NULL || config.token.file != NULL;
        assert(!has_secret || text_starts_with(config.server, "https://"));
        assert(config.token.file == NULL || config.token.file[0] == '/');
        AUTO(mem_free)
        char *request = config.plugin.argv.count > 0 ? kube_plugin_request(&config, "PEM") : NULL;
    }

    AUTO(json_drop) json_t *printed = json_parse((const char *)data, size, NULL);
    struct kube_plugin_answer answer;
    if (kube_plugin_answer_read(printed, &answer, NULL) == 0)
        assert(answer.token != NULL || (answer.cert != NULL && answer.key != NULL));
    return 0;
}
