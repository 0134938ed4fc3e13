#include "proto/mcp/jsonrpc.h"

#include <limits.h>
#include <string.h>

#include "proto/limits.h"
#include "runtime/base/text.h"

static bool is_id(const json_t *value)
{
    return json_is_string(value) || json_is_integer(value);
}

/* `bytes` follow the string "id". Returns the member's value, if that string was a key. */
static json_t *id_after_key(const char *bytes, size_t length)
{
    size_t at = 0;
    while (at < length && bytes[at] == ' ')
        at++;
    if (at == length || bytes[at++] != ':')
        return NULL;
    while (at < length && bytes[at] == ' ')
        at++;
    if (at == length || bytes[at] == '{' || bytes[at] == '[')
        return NULL;

    size_t flags = JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK;
    AUTO(json_drop) json_t *id = json_loadb(bytes + at, length - at, flags, NULL);
    return is_id(id) ? json_incref(id) : NULL;
}

/* Finds the id of a message that does not parse. Clients do send such messages (half a surrogate
 * pair is enough), and on a shared stream they would wait in vain for an error with no id. */
static json_t *salvage_id(const char *bytes, size_t length)
{
    static const char key[] = "\"id\"";
    const size_t key_length = sizeof(key) - 1;
    size_t depth = 0;
    bool quoted = false;
    for (size_t i = 0; i + key_length < length; i++) {
        char c = bytes[i];
        if (!quoted && depth == 1 && memcmp(bytes + i, key, key_length) == 0)
            return id_after_key(bytes + i + key_length, length - i - key_length);
        if (c == '"')
            quoted = !quoted;
        else if (quoted)
            i += c == '\\';
        else if (c == '{' || c == '[')
            depth++;
        else if ((c == '}' || c == ']') && depth > 0)
            depth--;
    }
    return NULL;
}

json_t *jsonrpc_parse(const char *bytes, size_t length, json_t **refusal)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    bool too_large = length > LIMIT_MCP_MESSAGE;
    json_t *value = too_large ? NULL : json_parse(bytes, length, &err);
    if (value != NULL)
        return value;

    AUTO(json_drop) json_t *id = salvage_id(bytes, length);
    if (too_large)
        *refusal =
            jsonrpc_error(id, JSONRPC_INVALID_REQUEST, "the message is past the limit of %d MiB",
                          LIMIT_MCP_MESSAGE >> 20);
    else
        *refusal = jsonrpc_error(id, JSONRPC_PARSE_ERROR, "%s", err.message);
    return NULL;
}

static int invalid(struct berth_error *err, const char *problem)
{
    return berth_fail(err, BERTH_REASON_BAD_REQUEST, "not a JSON-RPC message: %s", problem);
}

static int decode_call(json_t *value, struct jsonrpc_message *out, struct berth_error *err)
{
    const char *method = json_get_text(value, "method");
    json_t *params = json_object_get(value, "params");
    if (method == NULL)
        return invalid(err, "\"method\" must be a string");
    if (out->id == NULL && json_object_get(value, "id") != NULL)
        return invalid(err, "\"id\" must be a string or an integer");
    if (params != NULL && !json_is_null(params) && !json_is_object(params))
        return invalid(err, "\"params\" must be an object");

    out->kind = out->id != NULL ? JSONRPC_REQUEST : JSONRPC_NOTIFICATION;
    out->method = method;
    out->params = json_is_object(params) ? params : NULL;
    return 0;
}

static int decode_error(const json_t *error, struct jsonrpc_message *out, struct berth_error *err)
{
    int64_t code = json_get_int(error, "code", INT64_MAX);
    const char *text = json_get_text(error, "message");
    if (code < INT_MIN || code > INT_MAX || text == NULL)
        return invalid(err, "\"error\" must have a code and a message");

    out->kind = JSONRPC_ERROR;
    out->code = (int)code;
    out->error_text = text;
    out->error_data = json_object_get(error, "data");
    return 0;
}

int jsonrpc_decode(json_t *value, struct jsonrpc_message *out, struct berth_error *err)
{
    json_t *id = json_object_get(value, "id");
    *out = (struct jsonrpc_message){.id = is_id(id) ? id : NULL};
    if (!text_equal(json_get_text(value, "jsonrpc"), "2.0"))
        return invalid(err, "it must be an object with \"jsonrpc\": \"2.0\"");
    if (json_object_get(value, "method") != NULL)
        return decode_call(value, out, err);
    if (json_object_get(value, "error") != NULL)
        return decode_error(json_object_get(value, "error"), out, err);

    json_t *result = json_object_get(value, "result");
    if (out->id == NULL || !json_is_object(result))
        return invalid(err, "it must have a method, an error, or an id and a result");
    out->kind = JSONRPC_RESULT;
    out->result = result;
    return 0;
}

json_t *jsonrpc_request(int64_t id, const char *method, json_t *params)
{
    return json_pack("{s:s, s:I, s:s, s:o*}", "jsonrpc", "2.0", "id", (json_int_t)id, "method",
                     method, "params", params);
}

json_t *jsonrpc_notification(const char *method, json_t *params)
{
    return json_pack("{s:s, s:s, s:o*}", "jsonrpc", "2.0", "method", method, "params", params);
}

json_t *jsonrpc_result(json_t *id, json_t *result)
{
    return json_pack("{s:s, s:O, s:o}", "jsonrpc", "2.0", "id", id, "result", result);
}

json_t *jsonrpc_error(json_t *id, int code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO(mem_free) char *text = mem_vformat(format, args);
    va_end(args);
    return json_pack("{s:s, s:O?, s:{s:i, s:o}}", "jsonrpc", "2.0", "id", id, "error", "code", code,
                     "message", json_text(text));
}

int jsonrpc_error_code(const json_t *message)
{
    return (int)json_get_int(json_object_get(message, "error"), "code", 0);
}
