#include "proto/policy/call.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "proto/omnia.h"

/* Reading. Null is as good as absent. */

/* Gives `owner` the member, empty if it has none. False if that is of another type. */
static bool fill(json_t *owner, const char *key, json_type type)
{
    const json_t *member = json_object_get(owner, key);
    if (member != NULL && !json_is_null(member))
        return json_typeof(member) == type;
    return json_object_set_new(owner, key, type == JSON_OBJECT ? json_object() : json_string("")) ==
           0;
}

static bool fill_strings(json_t *owner, const char *key)
{
    if (!fill(owner, key, JSON_OBJECT))
        return false;
    json_t *strings = json_object_get(owner, key);
    for (void *at = json_object_iter(strings); at != NULL; at = json_object_iter_next(strings, at))
        if (!fill(strings, json_object_iter_key(at), JSON_STRING))
            return false;
    return true;
}

/* A new reference, without the members that are unknown; or NULL. */
static json_t *read_identity(json_t *given)
{
    static const char *const members[] = {"origin", "subject", "endUser", "workspace", "agent"};
    if (!fill_strings(given, "claims"))
        return NULL;
    AUTO(json_drop)
    json_t *identity = json_pack("{s:O}", "claims", json_object_get(given, "claims"));
    for (size_t i = 0; i < COUNT(members); i++) {
        if (!fill(given, members[i], JSON_STRING))
            return NULL;
        json_object_set(identity, members[i], json_object_get(given, members[i]));
    }
    return mem_take(&identity);
}

int tool_call_read(const char *text, size_t length, struct tool_call *call, struct berth_error *err)
{
    AUTO(json_drop)
    json_t *json = json_parse_with(text, length, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, err);
    if (json == NULL)
        return -1;
    if (fill(json, "body", JSON_OBJECT) && fill_strings(json, "headers") &&
        fill(json, "identity", JSON_OBJECT))
        call->variables = json_pack("{s:O, s:O, s:o}", "body", json_object_get(json, "body"),
                                    "headers", json_object_get(json, "headers"), "identity",
                                    read_identity(json_object_get(json, "identity")));
    if (call->variables == NULL)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "a member is of the wrong type");
    call->derives_headers = json_get_bool(json, "deriveHeaders", false);
    call->body_omitted = json_get_bool(json, "bodyOmitted", false);
    return 0;
}

void tool_call_free(struct tool_call *call)
{
    json_drop(&call->variables);
}

static const char *text_in(const struct tool_call *call, const char *variable, const char *key)
{
    const char *text = json_get_text(json_object_get(call->variables, variable), key);
    return text != NULL && *text != '\0' ? text : NULL;
}

const char *tool_call_header(const struct tool_call *call, const char *name)
{
    return text_in(call, "headers", name);
}

const char *tool_call_identity(const struct tool_call *call, const char *member)
{
    return text_in(call, "identity", member);
}

/* Headers. */

/* In canonical case, and without the `dropped` characters. The caller frees it. */
static char *header_name(const char *prefix, const char *name, const char *dropped)
{
    struct buf header = {0};
    buf_add_text(&header, prefix);
    for (; *name != '\0'; name++) {
        bool begins_word = header.data[header.length - 1] == '-';
        if (strchr(dropped, *name) == NULL)
            buf_add_char(&header, (char)(begins_word ? toupper : tolower)((unsigned char)*name));
    }
    return buf_take(&header);
}

bool tool_call_has_claim(const struct tool_call *call, const char *claim)
{
    AUTO(mem_free) char *name = header_name(OMNIA_HEADER_CLAIM, claim, "");
    return json_object_get(json_object_get(call->variables, "headers"), name) != NULL;
}

json_t *header_value_of(json_t *scalar)
{
    if (json_is_string(scalar))
        return json_incref(scalar);
    if (json_is_boolean(scalar))
        return json_string(json_is_true(scalar) ? "true" : "false");
    if (json_is_integer(scalar))
        return json_sprintf("%" JSON_INTEGER_FORMAT, json_integer_value(scalar));
    if (!json_is_real(scalar))
        return NULL;
    /* From 15 digits up, the fewest that say the same. */
    for (int digits = 15;; digits++) {
        AUTO(mem_free) char *text = mem_format("%.*g", digits, json_real_value(scalar));
        if (strtod(text, NULL) == json_real_value(scalar))
            return json_string(text);
    }
}

/* Returns whether each header was new. */
static bool add_headers(json_t *headers, const char *prefix, json_t *members, const char *dropped)
{
    bool distinct = true;
    for (void *at = json_object_iter(members); at != NULL;
         at = json_object_iter_next(members, at)) {
        json_t *value = header_value_of(json_object_iter_value(at));
        if (value == NULL)
            continue;
        AUTO(mem_free) char *name = header_name(prefix, json_object_iter_key(at), dropped);
        distinct &= json_object_get(headers, name) == NULL;
        json_object_set_new(headers, name, value);
    }
    return distinct;
}

void tool_call_derive(struct tool_call *call, const char *registry, const char *workspace)
{
    json_t *headers = json_object_get(call->variables, "headers");
    json_t *identity = json_object_get(call->variables, "identity");
    call->ambiguous =
        !add_headers(headers, OMNIA_HEADER_PARAM, json_object_get(call->variables, "body"), "_-");
    add_headers(headers, OMNIA_HEADER_CLAIM, json_object_get(identity, "claims"), "");
    json_set_text(headers, OMNIA_HEADER_NAMESPACE, call->namespace);
    json_set_text(headers, OMNIA_HEADER_AGENT, call->runtime);
    json_set_text(headers, OMNIA_HEADER_REGISTRY, registry);
    json_set_text(identity, "agent", call->runtime);
    json_set_text(identity, "workspace", workspace);
}
