#include "proto/api/sandbox.h"

#include <math.h>
#include <string.h>

#include "proto/api/fields.h"
#include "proto/limits.h"
#include "proto/names.h"
#include "runtime/base/text.h"

/* Keys. */

void sandbox_key_copy(struct sandbox_key *to, const struct sandbox_key *from)
{
    to->namespace = mem_strdup(from->namespace);
    to->runtime = mem_strdup(from->runtime);
    to->session = mem_strdup(from->session);
    to->handle = mem_strdup(from->handle);
}

void sandbox_key_free(struct sandbox_key *key)
{
    mem_free(&key->namespace);
    mem_free(&key->runtime);
    mem_free(&key->session);
    mem_free(&key->handle);
}

static bool is_handle(const char *handle)
{
    const char *slash = strchr(handle, '/');
    if (slash == NULL)
        return false;
    AUTO(mem_free) char *sandbox = mem_strndup(handle, (size_t)(slash - handle));
    const char *instance = slash + 1;
    return name_is_dns_label(sandbox) && path_is_safe_relative(instance) &&
           strchr(instance, '/') == NULL;
}

static int check_session(const char *session, struct berth_error *err)
{
    size_t length = strlen(session);
    if (length == 0 || length > LIMIT_SESSION_ID)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "the session has %zu bytes; it must have from 1 to %d", length,
                          LIMIT_SESSION_ID);
    if (!text_is_utf8(session, length))
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "the session must be UTF-8 text");
    return 0;
}

static int refuse_name(const char *what, const char *name, struct berth_error *err)
{
    return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                      "the %s \"%s\" is not a DNS name; use a-z, 0-9 and '-'", what, name);
}

int sandbox_key_check(const struct sandbox_key *key, struct berth_error *err)
{
    if (key->namespace != NULL && !name_is_dns_label(key->namespace))
        return refuse_name("namespace", key->namespace, err);
    if (key->runtime != NULL && !name_is_dns_subdomain(key->runtime))
        return refuse_name("runtime", key->runtime, err);
    if (key->handle != NULL && !is_handle(key->handle))
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "the handle \"%s\" is not SANDBOX/INSTANCE, such as codegen/default",
                          key->handle);
    return key->session != NULL ? check_session(key->session, err) : 0;
}

json_t *sandbox_key_encode(const struct sandbox_key *key)
{
    json_t *json = json_object();
    json_set_text(json, "runtime", key->runtime);
    json_set_text(json, "namespace", key->namespace);
    json_set_text(json, "session", key->session);
    json_set_text(json, "handle", key->handle);
    return json;
}

// clang-format off
#define KEY_FIELDS                              \
    {"runtime", FIELD_TEXT, .required = true},  \
    {"namespace", .type = FIELD_TEXT},          \
    {"session", FIELD_TEXT, .required = true},  \
    {"handle", FIELD_TEXT, .required = true}
// clang-format on

static int read_key(const json_t *json, const struct field *fields, struct sandbox_key *out,
                    struct berth_error *err)
{
    if (fields_check(json, fields, err) < 0)
        return -1;
    out->namespace = mem_strdup(json_get_text(json, "namespace"));
    out->runtime = mem_strdup(json_get_text(json, "runtime"));
    out->session = mem_strdup(json_get_text(json, "session"));
    out->handle = mem_strdup(json_get_text(json, "handle"));
    return sandbox_key_check(out, err);
}

int sandbox_key_decode(const json_t *json, struct sandbox_key *out, struct berth_error *err)
{
    static const struct field fields[] = {KEY_FIELDS, {0}};
    return read_key(json, fields, out, err);
}

/* Acquiring. */

/* Whole seconds are written as an integer, for readers that expect one. */
static json_t *seconds_encode(int64_t ms)
{
    return ms % 1000 == 0 ? json_integer(ms / 1000) : json_real((double)ms / 1000);
}

static bool seconds_decode(const json_t *number, int64_t most_ms, int64_t *ms)
{
    double value = round(json_number_value(number) * 1000);
    if (value < 0 || value > (double)most_ms)
        return false;
    *ms = (int64_t)value;
    return true;
}

/* The member, or NULL if it is absent or null. */
static const json_t *given(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

json_t *acquire_request_encode(const struct sandbox_key *key, const struct overrides *overrides,
                               int64_t wait_ms)
{
    json_t *json = sandbox_key_encode(key);
    if (overrides != NULL && !overrides_empty(overrides))
        json_object_set_new(json, "overrides", overrides_encode_with_secrets(overrides));
    if (wait_ms > 0)
        json_object_set_new(json, "timeoutSeconds", seconds_encode(wait_ms));
    else
        json_object_set_new(json, "wait", json_false());
    return json;
}

static int read_wait(const json_t *json, struct acquire_request *out, struct berth_error *err)
{
    const json_t *timeout = given(json, "timeoutSeconds");
    out->wait_ms = ACQUIRE_DEFAULT_WAIT_MS;
    if (timeout != NULL && !seconds_decode(timeout, ACQUIRE_LONGEST_WAIT_MS, &out->wait_ms))
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "\"timeoutSeconds\" must be from 0 to %d; to wait longer, ask again",
                          ACQUIRE_LONGEST_WAIT_MS / 1000);
    if (!json_get_bool(json, "wait", true))
        out->wait_ms = 0;
    return 0;
}

int acquire_request_decode(const json_t *json, struct acquire_request *out, struct berth_error *err)
{
    static const struct field fields[] = {
        KEY_FIELDS,
        {"mount", .type = FIELD_OBJECT},
        {"wait", .type = FIELD_BOOLEAN},
        {"timeoutSeconds", .type = FIELD_NUMBER},
        {"overrides", .type = FIELD_OBJECT},
        {0},
    };
    if (read_key(json, fields, &out->key, err) < 0 || read_wait(json, out, err) < 0 ||
        mount_decode_request(given(json, "mount"), &out->mount, err) < 0)
        return -1;
    return overrides_decode(given(json, "overrides"), &out->overrides, err);
}

int secrets_request_decode(const json_t *json, struct acquire_request *out, struct berth_error *err)
{
    static const struct field fields[] = {
        KEY_FIELDS, {"overrides", FIELD_OBJECT, .required = true}, {0}};
    if (read_key(json, fields, &out->key, err) < 0)
        return -1;
    return overrides_decode(given(json, "overrides"), &out->overrides, err);
}

void acquire_request_free(struct acquire_request *request)
{
    sandbox_key_free(&request->key);
    overrides_free(&request->overrides);
    mount_free(&request->mount);
}

json_t *claim_grant_encode(const struct claim_grant *grant)
{
    json_t *json = json_object();
    json_set_text(json, "claim", grant->claim);
    json_set_text(json, "uid", grant->uid);
    json_set_text(json, "phase", claim_phase_name(grant->phase));
    if (grant->position > 0)
        json_object_set_new(json, "position", json_integer(grant->position));
    if (grant->phase == CLAIM_BOUND)
        json_object_set_new(json, "addresses", addresses_encode(&grant->addresses));
    json_set_text(json, "revision", grant->revision);
    json_set_text(json, "channel", grant->channel);
    json_object_set_new(json, "idleTimeoutSeconds", seconds_encode(grant->idle_timeout_ms));
    json_set_text(json, "previousWork", grant->previous_work);
    if (grant->proxied)
        json_object_set_new(json, "proxied", json_true());
    return json;
}

static int refuse_answer(const char *field, struct berth_error *err)
{
    return berth_fail(err, BERTH_REASON_INTERNAL, "the service's answer has no valid \"%s\"",
                      field);
}

int claim_grant_decode(const json_t *json, struct claim_grant *out, struct berth_error *err)
{
    const int64_t longest_ms = INT64_C(1) << 53; /* Beyond any duration, and exact as a double. */
    const char *phase = json_get_text(json, "phase");
    out->claim = mem_strdup(json_get_text(json, "claim"));
    if (out->claim == NULL)
        return refuse_answer("claim", err);
    if (phase == NULL || !claim_phase_by_name(phase, &out->phase))
        return refuse_answer("phase", err);
    if (!seconds_decode(given(json, "idleTimeoutSeconds"), longest_ms, &out->idle_timeout_ms))
        return refuse_answer("idleTimeoutSeconds", err);

    out->uid = mem_strdup(json_get_text(json, "uid"));
    out->position = json_get_int(json, "position", 0);
    addresses_decode(json_object_get(json, "addresses"), &out->addresses);
    out->revision = mem_strdup(json_get_text(json, "revision"));
    out->channel = mem_strdup(json_get_text(json, "channel"));
    out->previous_work = mem_strdup(json_get_text(json, "previousWork"));
    out->proxied = json_get_bool(json, "proxied", false);
    return 0;
}

void claim_grant_free(struct claim_grant *grant)
{
    mem_free(&grant->claim);
    mem_free(&grant->uid);
    addresses_free(&grant->addresses);
    mem_free(&grant->revision);
    mem_free(&grant->channel);
    mem_free(&grant->previous_work);
}

/* Work and logs. */

json_t *sync_report_encode(const struct sync_report *report)
{
    json_t *json = json_pack("{s:o, s:o?}", "claim", json_text(report->claim), "syncedTo",
                             json_text(report->synced_to));
    if (report->skipped_count > 0) {
        json_object_set_new(json, "skipped", json_from_strlist(&report->skipped));
        json_object_set_new(json, "skippedCount", json_integer((json_int_t)report->skipped_count));
    }
    return json;
}

static uint64_t read_count(const json_t *json, const char *key)
{
    int64_t count = json_get_int(json, key, 0);
    return count > 0 ? (uint64_t)count : 0;
}

int sync_report_decode(const json_t *json, struct sync_report *out, struct berth_error *err)
{
    out->claim = mem_strdup(json_get_text(json, "claim"));
    out->synced_to = mem_strdup(json_get_text(json, "syncedTo"));
    json_get_strlist(json, "skipped", &out->skipped);
    out->skipped_count = (size_t)read_count(json, "skippedCount");
    return out->claim != NULL ? 0 : refuse_answer("claim", err);
}

void sync_report_free(struct sync_report *report)
{
    mem_free(&report->claim);
    mem_free(&report->synced_to);
    strlist_free(&report->skipped);
}

json_t *sandbox_logs_encode(const struct buf *text, uint64_t omitted)
{
    return json_pack("{s:o, s:I}", "text", json_bytes(buf_text(text), text->length), "omittedBytes",
                     (json_int_t)omitted);
}

int sandbox_logs_decode(const json_t *json, struct buf *text, uint64_t *omitted,
                        struct berth_error *err)
{
    const char *found = json_get_text(json, "text");
    if (found == NULL)
        return refuse_answer("text", err);
    buf_add_text(text, found);
    *omitted = read_count(json, "omittedBytes");
    return 0;
}
