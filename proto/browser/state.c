#include "proto/browser/state.h"

#include <string.h>

#include "proto/browser/address.h"
#include "runtime/base/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Returns an item with just the members that are known, or NULL. */
typedef json_t *item_reader(json_t *item, struct berth_error *err);

static json_t *refuse(const char *what, struct berth_error *err)
{
    berth_fail(err, BERTH_REASON_BAD_STORAGE_STATE, "%s", what);
    return NULL;
}

/* A list that is absent is empty. */
static json_t *read_list(const json_t *object, const char *key, item_reader *read,
                         struct berth_error *err)
{
    const json_t *given = json_object_get(object, key);
    if (given != NULL && !json_is_array(given)) {
        berth_fail(err, BERTH_REASON_BAD_STORAGE_STATE, "%s must be a list", key);
        return NULL;
    }
    AUTO(json_drop) json_t *list = json_array();
    for (size_t i = 0; i < json_array_size(given); i++) {
        if (json_array_append_new(list, read(json_array_get(given, i), err)) < 0) {
            berth_fail_context(err, "%s[%zu]", key, i);
            return NULL;
        }
    }
    return mem_take(&list);
}

static json_t *read_cookie(json_t *item, struct berth_error *err)
{
    const char *name, *value, *domain, *path = "/", *same_site = NULL;
    double expires = -1;
    int http_only = false, secure = false;
    if (json_unpack(item, "{s:s, s:s, s:s}", "name", &name, "value", &value, "domain", &domain) <
            0 ||
        domain[0] == '\0')
        return refuse("a cookie needs a name, a value and a domain, as strings", err);
    if (json_unpack(item, "{s?s, s?F, s?b, s?b, s?s}", "path", &path, "expires", &expires,
                    "httpOnly", &http_only, "secure", &secure, "sameSite", &same_site) < 0)
        return refuse("path and sameSite are strings, expires is a number, and httpOnly and secure "
                      "are true or false",
                      err);
    if (same_site != NULL && !text_equal(same_site, "Strict") && !text_equal(same_site, "Lax") &&
        !text_equal(same_site, "None"))
        return refuse("sameSite must be Strict, Lax or None", err);
    return json_pack("{s:s, s:s, s:s, s:s, s:f, s:b, s:b, s:s*}", "name", name, "value", value,
                     "domain", domain, "path", path, "expires", expires, "httpOnly", http_only,
                     "secure", secure, "sameSite", same_site);
}

static json_t *read_entry(json_t *item, struct berth_error *err)
{
    const char *name, *value;
    if (json_unpack(item, "{s:s, s:s}", "name", &name, "value", &value) < 0)
        return refuse("an entry needs a name and a value, as strings", err);
    return json_pack("{s:s, s:s}", "name", name, "value", value);
}

static json_t *read_origin(json_t *item, struct berth_error *err)
{
    const char *origin = json_get_text(item, "origin");
    if (origin == NULL || browser_address_check(origin, NULL) <= 0)
        return refuse("origin must be an address such as https://example.com", err);
    json_t *local = read_list(item, "localStorage", read_entry, err);
    json_t *session = read_list(item, "sessionStorage", read_entry, err);
    return json_pack("{s:s, s:o, s:o}", "origin", origin, "localStorage", local, "sessionStorage",
                     session);
}

json_t *storage_state_parse(const char *bytes, size_t length, struct berth_error *err)
{
    size_t mark = strlen(BYTE_ORDER_MARK);
    if (length < mark || memcmp(bytes, BYTE_ORDER_MARK, mark) != 0)
        mark = 0;
    AUTO(json_drop) json_t *given = json_parse(bytes + mark, length - mark, NULL);
    if (given == NULL)
        return refuse("it is not JSON in UTF-8, or it holds U+0000 or half a surrogate pair", err);
    if (json_object_get(given, "cookies") == NULL && json_object_get(given, "origins") == NULL)
        return refuse("it must be an object with cookies and origins", err);
    json_t *cookies = read_list(given, "cookies", read_cookie, err);
    json_t *origins = read_list(given, "origins", read_origin, err);
    return json_pack("{s:o, s:o}", "cookies", cookies, "origins", origins);
}

void storage_state_extend(json_t *state, const json_t *more)
{
    json_array_extend(json_object_get(state, "cookies"), json_object_get(more, "cookies"));
    json_array_extend(json_object_get(state, "origins"), json_object_get(more, "origins"));
}

void storage_state_update(json_t *state, const json_t *latest)
{
    json_t *cookies = json_object_get(state, "cookies");
    json_t *origins = json_object_get(state, "origins");
    size_t i, j;
    json_t *known, *seen;
    json_array_clear(cookies);
    json_array_foreach(json_object_get(latest, "cookies"), i, seen)
        json_array_append_new(cookies, read_cookie(seen, NULL));
    json_array_foreach(origins, i, known) {
        json_array_foreach(json_object_get(latest, "origins"), j, seen) {
            if (text_equal(json_get_text(known, "origin"), json_get_text(seen, "origin")))
                json_object_update_new(known, read_origin(seen, NULL));
        }
    }
}

static int hide_values(const json_t *object, const char *key, struct scrubber *scrubber,
                       struct berth_error *err)
{
    const json_t *list = json_object_get(object, key);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *value = json_get_text(json_array_get(list, i), "value");
        if (value != NULL && scrubber_add(scrubber, value, err) < 0)
            return -1;
    }
    return 0;
}

int storage_state_hide(const json_t *state, struct scrubber *scrubber, struct berth_error *err)
{
    const json_t *origins = json_object_get(state, "origins");
    for (size_t i = 0; i < json_array_size(origins); i++) {
        const json_t *origin = json_array_get(origins, i);
        if (hide_values(origin, "localStorage", scrubber, err) < 0 ||
            hide_values(origin, "sessionStorage", scrubber, err) < 0)
            return -1;
    }
    return hide_values(state, "cookies", scrubber, err);
}
