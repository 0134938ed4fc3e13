#include "proto/resource/host.h"

#include <stdlib.h>
#include <string.h>

#include "proto/digest.h"
#include "proto/reasons.h"
#include "runtime/base/text.h"
#include "runtime/base/timestamp.h"

static char *copy_text(const json_t *json, const char *key)
{
    return mem_strdup(json_get_text(json, key));
}

static struct host_sandbox sandbox_decode(const json_t *json)
{
    return (struct host_sandbox){copy_text(json, "provider"), copy_text(json, "sandboxName"),
                                 copy_text(json, "sandboxId"),
                                 json_get_bool(json, "doubtful", false)};
}

static void sandbox_free(struct host_sandbox *sandbox)
{
    free(sandbox->provider);
    free(sandbox->name);
    free(sandbox->id);
}

void host_record_decode(const struct object *object, struct host_record *out)
{
    const json_t *status = object->status;
    const json_t *leftovers = json_object_get(status, "leftovers");
    *out = (struct host_record){
        .namespace = mem_strdup(object->namespace),
        .name = mem_strdup(object->name),
        .runtime = copy_text(object->spec, "runtime"),
        .session = copy_text(object->spec, "session"),
        .handle = copy_text(object->spec, "handle"),
        .claim = copy_text(status, "claim"),
        .claim_uid = copy_text(status, "claimUid"),
        .workspace = copy_text(status, "workspace"),
        .size_limit = json_get_int(status, "sizeLimit", 0),
        .reconnect_s = json_get_int(status, "reconnectSeconds", 0),
        .generation = json_get_int(status, "generation", 0),
        .sandbox = sandbox_decode(status),
        .has_work = json_get_bool(status, "hasWork", false),
        .online = json_get_bool(status, "online", false),
        .token_digest = copy_text(status, "tokenDigest"),
        .address = copy_text(status, "address"),
        .leftovers = mem_array(json_array_size(leftovers), sizeof *out->leftovers),
        .leftover_count = json_array_size(leftovers),
    };
    timestamp_parse(json_get_text(status, "replaceAt"), &out->replace_ms);
    timestamp_parse(json_get_text(status, "tokenExpiresAt"), &out->token_ends_ms);
    for (size_t i = 0; i < out->leftover_count; i++)
        out->leftovers[i] = sandbox_decode(json_array_get(leftovers, i));
}

static json_t *sandbox_encode(const struct host_sandbox *sandbox)
{
    json_t *json = json_object();
    json_set_text(json, "provider", sandbox->provider);
    json_set_text(json, "sandboxName", sandbox->name);
    json_set_text(json, "sandboxId", sandbox->id);
    return json;
}

static json_t *status_encode(const struct host_record *record)
{
    json_t *status = sandbox_encode(&record->sandbox);
    json_set_text(status, "claim", record->claim);
    json_set_text(status, "claimUid", record->claim_uid);
    json_set_text(status, "workspace", record->workspace);
    json_object_set_new(status, "sizeLimit", json_integer(record->size_limit));
    json_object_set_new(status, "reconnectSeconds", json_integer(record->reconnect_s));
    json_object_set_new(status, "generation", json_integer(record->generation));
    json_object_set_new(status, "hasWork", json_boolean(record->has_work));
    json_object_set_new(status, "online", json_boolean(record->online));
    json_set_text(status, "address", record->address);
    json_set_text(status, "tokenDigest", record->token_digest);
    if (record->token_digest != NULL) {
        json_set_text(status, "tokenExpiresAt", timestamp_format(record->token_ends_ms).text);
        json_set_text(status, "replaceAt", timestamp_format(record->replace_ms).text);
    }
    if (record->leftover_count > 0)
        json_object_set_new(status, "leftovers", json_array());
    for (size_t i = 0; i < record->leftover_count; i++) {
        json_t *leftover = sandbox_encode(&record->leftovers[i]);
        json_object_set_new(leftover, "doubtful", json_boolean(record->leftovers[i].doubtful));
        json_array_append_new(json_object_get(status, "leftovers"), leftover);
    }
    return status;
}

json_t *host_record_encode(const struct host_record *record)
{
    json_t *json = object_skeleton(KIND_HOST, record->namespace, record->name);
    json_object_set_new(json, "spec",
                        json_pack("{s:o*, s:o*, s:o*}", "runtime", json_text(record->runtime),
                                  "session", json_text(record->session), "handle",
                                  json_text(record->handle)));
    json_object_set_new(json, "status", status_encode(record));
    return json;
}

void host_record_free(struct host_record *record)
{
    char *texts[] = {record->namespace,    record->name,   record->runtime,   record->session,
                     record->handle,       record->claim,  record->claim_uid, record->workspace,
                     record->token_digest, record->address};
    for (size_t i = 0; i < COUNT(texts); i++)
        free(texts[i]);
    sandbox_free(&record->sandbox);
    for (size_t i = 0; i < record->leftover_count; i++)
        sandbox_free(&record->leftovers[i]);
    free(record->leftovers);
    *record = (struct host_record){0};
}

void host_record_vacate(struct host_record *record)
{
    if (record->sandbox.name != NULL) {
        size_t size = sizeof *record->leftovers;
        record->leftovers = mem_resize(record->leftovers, record->leftover_count + 1, size);
        memmove(record->leftovers + 1, record->leftovers, record->leftover_count++ * size);
        record->leftovers[0] = record->sandbox;
        record->sandbox = (struct host_sandbox){.provider = mem_strdup(record->sandbox.provider)};
    }
    record->has_work = record->online = false;
    mem_free(&record->token_digest);
    mem_free(&record->address);
}

void host_record_drop_leftover(struct host_record *record, const char *name)
{
    size_t kept = 0;
    for (size_t i = 0; i < record->leftover_count; i++) {
        if (text_equal(record->leftovers[i].name, name))
            sandbox_free(&record->leftovers[i]);
        else
            record->leftovers[kept++] = record->leftovers[i];
    }
    record->leftover_count = kept;
}

char *host_token_digest(const char *token)
{
    return digest_hex(&token, 1, DIGEST_DIGITS);
}

bool host_record_admits(const struct host_record *record, const char *digest, int64_t now_ms)
{
    return text_equal(record->token_digest, digest) && record->address != NULL &&
           now_ms < record->token_ends_ms;
}

bool host_record_gives_work_up(const struct host_record *record, const struct berth_error *failure,
                               int64_t now_ms)
{
    return berth_error_is(failure, BERTH_REASON_TOO_LARGE) ||
           (berth_error_is(failure, BERTH_REASON_BAD_REQUEST) && now_ms >= record->token_ends_ms);
}
