/* Lets tests call one provider's operations with no service: a JSON request on each line of stdin,
 * and a JSON answer on each line of stdout. tests/blackbox/driving.py is the other end. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "actors/launcher/providers/provider.h"
#include "proto/base64.h"
#include "runtime/base/text.h"

enum {
    ALLOWED_LIMIT = 4,
    TIMEOUT_S = 60,
};

struct driver {
    const struct provider *provider;
    struct provider_call *call;
    struct provider_sandbox sandbox;
    struct provider_result result;
};

static int provision(struct driver *driver, const json_t *request, struct berth_error *err)
{
    const struct provider *provider = driver->provider;
    AUTO(strlist_free) struct strlist texts = {0};
    json_get_strlist(request, "allowed", &texts);
    struct endpoint allowed[ALLOWED_LIMIT];
    for (size_t i = 0; i < texts.count; i++)
        if (i >= COUNT(allowed) || endpoint_parse(texts.items[i], &allowed[i], err) < 0)
            abort();
    struct class_volume scratch = {.mount_path = "/cache"};
    const struct sandbox_class class = {
        .image = json_get_text(request, "image"),
        .workspace.mount_path = "/work",
        .scratch = &scratch,
        .scratch_count = 1,
    };
    const char *image = class.image != NULL ? class.image : "debian:12";
    struct provider_plan plan = {
        .class = &class,
        .image = provider->takes_image ? image : NULL,
        .options = json_object_get(request, "options"),
        .cpu_millis = json_get_int(request, "cpu_millis", 0),
        .memory_bytes = json_get_int(request, "memory_bytes", 0),
        .lifetime_s = provider->lifetime_s,
        .allowed = allowed,
        .allowed_count = texts.count,
    };
    driver->sandbox.lifetime_s = plan.lifetime_s;
    int outcome = 0;
    if (provider->prepare != NULL)
        outcome = provider->prepare(driver->call, &plan, &driver->sandbox, err);
    if (outcome == 0)
        outcome = provider->provision(driver->call, &plan, &driver->sandbox, err);
    for (size_t i = 0; i < texts.count; i++)
        endpoint_free(&allowed[i]);
    return outcome;
}

static int put(struct driver *driver, const json_t *request, struct berth_error *err)
{
    AUTO(buf_free) struct buf content = {0};
    base64_decode(&content, json_get_text(request, "content"));
    return driver->provider->put(driver->call, &driver->sandbox, json_get_text(request, "path"),
                                 &content, err);
}

static int exec(struct driver *driver, const json_t *request, struct berth_error *err)
{
    AUTO(strlist_free) struct strlist argv = {0};
    AUTO(strlist_free) struct strlist env = {0};
    json_get_strlist(request, "argv", &argv);
    json_get_strlist(request, "env", &env);
    struct provider_command command = {
        .argv = (const char *const *)argv.items,
        .env = env.count > 0 ? (const char *const *)env.items : (const char *const[]){NULL},
        .timeout_s = TIMEOUT_S,
    };
    return driver->provider->exec(driver->call, &driver->sandbox, &command, &driver->result, err);
}

static int operate(struct driver *driver, const json_t *request, struct berth_error *err)
{
    const char *operation = json_get_text(request, "operation");
    if (text_equal(operation, "provision"))
        return provision(driver, request, err);
    if (text_equal(operation, "put"))
        return put(driver, request, err);
    if (text_equal(operation, "exec"))
        return exec(driver, request, err);
    if (text_equal(operation, "keep_alive"))
        return driver->provider->keep_alive(driver->call, &driver->sandbox, err);
    return driver->provider->terminate(driver->call, &driver->sandbox, err);
}

/* The request brings the sandbox and the answer takes it back, so the test decides what is kept. */
static void answer(struct driver *driver, const json_t *request)
{
    json_t *state = json_object_get(request, "sandbox");
    struct provider_sandbox *sandbox = &driver->sandbox;
    mem_set(&sandbox->name, json_get_text(state, "name"));
    mem_set(&sandbox->id, json_get_text(state, "id"));
    sandbox->lifetime_s = json_get_int(state, "lifetime_s", 0);
    sandbox->memo = json_object_get(state, "memo");

    AUTO(berth_error_clear) struct berth_error err = {0};
    bool failed = operate(driver, request, &err) < 0;
    json_set_text(state, "id", sandbox->id);
    json_object_set_new(state, "lifetime_s", json_integer(sandbox->lifetime_s));
    struct buf *output = &driver->result.output;
    AUTO(json_drop)
    json_t *reply =
        json_pack("{s:O, s:b, s:s?, s:o?, s:i, s:o}", "sandbox", state, "failed", failed, "reason",
                  err.reason, "message", json_text(err.message), "status", driver->result.status,
                  "output", json_bytes(buf_text(output), output->length));
    json_dumpf(reply, stdout, JSON_COMPACT);
    puts("");
    fflush(stdout);
    buf_free(output);
    mem_free(&sandbox->name);
    mem_free(&sandbox->id);
}

int main(int argc, char **argv)
{
    struct driver driver = {0};
    for (const struct provider *const *each = provider_registry; argc == 2 && *each != NULL; each++)
        if (text_equal((*each)->name, argv[1]))
            driver.provider = *each;
    if (driver.provider == NULL) {
        fputs("usage: provider_driver PROVIDER\n", stderr);
        return 2;
    }
    driver.call = provider_call_new();
    AUTO(mem_free) char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, stdin) > 0) {
        AUTO(json_drop) json_t *request = json_parse(line, strlen(line), NULL);
        answer(&driver, request);
    }
    provider_call_free(&driver.call);
    return 0;
}
