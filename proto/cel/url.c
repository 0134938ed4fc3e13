#include "proto/cel/url.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "proto/cel/collection.h"
#include "proto/cel/scan.h"
#include "proto/egress/ip.h"
#include "runtime/base/text.h"

#define UNRESERVED "-_.~"
#define SUB_DELIMITERS "!$&'()*+,;="

static bool is_in(char c, const char *marks)
{
    return isalnum((unsigned char)c) || (c != '\0' && strchr(marks, c) != NULL);
}

/* Whether the text has only letters, digits and `marks`. */
static bool is_made_of(struct cel_text text, const char *marks)
{
    for (size_t i = 0; i < text.length; i++) {
        if (!is_in(text.bytes[i], marks))
            return false;
    }
    return true;
}

/* Reads one byte, or one %XX. False for a bad escape. */
static bool scan_byte(struct cel_text *rest, char *byte, bool *escaped)
{
    *byte = *rest->bytes;
    *escaped = *byte == '%';
    if (*escaped) {
        if (rest->length < 3 || !isxdigit((unsigned char)rest->bytes[1]) ||
            !isxdigit((unsigned char)rest->bytes[2]))
            return false;
        *byte = (char)strtol((char[]){rest->bytes[1], rest->bytes[2], '\0'}, NULL, 16);
    }
    scan_skip(rest, *escaped ? 3 : 1);
    return true;
}

static bool escapes_are_good(struct cel_text rest)
{
    char byte;
    for (bool escaped; rest.length > 0;) {
        if (!scan_byte(&rest, &byte, &escaped))
            return false;
    }
    return true;
}

/* In a host, only % and what is not ASCII may be escaped. */
static bool decode_host(struct cel_text rest, struct buf *out)
{
    char byte;
    for (bool escaped; rest.length > 0; buf_add_char(out, byte)) {
        if (!scan_byte(&rest, &byte, &escaped))
            return false;
        bool allowed = escaped ? byte == '%' : is_in(byte, UNRESERVED SUB_DELIMITERS ":[]<>\"");
        if (!allowed && (byte & 0x80) == 0)
            return false;
    }
    return text_is_utf8(buf_text(out), out->length);
}

static bool is_ipv6(struct cel_text text)
{
    struct cel_text address;
    bool has_zone = scan_until(&text, '%', &address);
    AUTO(mem_free) char *terminated = mem_strndup(address.bytes, address.length);
    struct ip unused;
    return strchr(terminated, ':') != NULL && ip_parse(terminated, &unused) &&
           (!has_zone || text.length > 0);
}

static bool split_host(struct cel_url *url)
{
    struct cel_text rest = url->host;
    if (scan_text(&rest, "[")) {
        if (!scan_until(&rest, ']', &url->hostname) || !is_ipv6(url->hostname))
            return false;
    } else {
        const char *colon = memrchr(rest.bytes, ':', rest.length);
        url->hostname = cel_slice(rest, 0, colon ? (size_t)(colon - rest.bytes) : rest.length);
        scan_skip(&rest, url->hostname.length);
        if (memchr(url->hostname.bytes, '[', url->hostname.length) != NULL)
            return false;
    }
    if (rest.length > 0 && !scan_text(&rest, ":"))
        return false;
    url->port = rest;
    while (isdigit(scan_peek(&rest)))
        scan_skip(&rest, 1);
    return rest.length == 0;
}

static const char *read_authority(struct cel_run *run, struct cel_text authority,
                                  struct cel_url *url)
{
    const char *at = memrchr(authority.bytes, '@', authority.length);
    if (at != NULL) {
        struct cel_text user = cel_slice(authority, 0, (size_t)(at - authority.bytes));
        if (!is_made_of(user, UNRESERVED SUB_DELIMITERS ":%@") || !escapes_are_good(user))
            return "its user or password is bad";
        scan_skip(&authority, user.length + 1);
    }
    AUTO(buf_free) struct buf host = {0};
    bool decoded = decode_host(authority, &host);
    url->host = (struct cel_text){arena_copy(run->arena, host.data, host.length), host.length};
    return decoded && split_host(url) ? NULL : "its host or port is bad";
}

static void scan_scheme(struct cel_run *run, struct cel_text *rest, struct cel_url *url)
{
    struct cel_text after = *rest;
    struct cel_text scheme;
    if (!scan_until(&after, ':', &scheme) || !isalpha(scan_peek(&scheme)) ||
        !is_made_of(scheme, "+-."))
        return;
    char *lower = arena_copy(run->arena, scheme.bytes, scheme.length);
    for (size_t i = 0; i < scheme.length; i++)
        lower[i] = (char)tolower((unsigned char)lower[i]);
    url->scheme = (struct cel_text){lower, scheme.length};
    *rest = after;
}

/* Returns NULL, or what is wrong. In a request's URL, # is an ordinary character, and // begins a
 * host only after a scheme. */
static const char *read_url(struct cel_run *run, struct cel_text rest, bool is_request,
                            struct cel_url *url)
{
    const struct cel_text none = cel_text_of("");
    *url = (struct cel_url){none, none, none, none, none, none, none};
    scan_scheme(run, &rest, url);
    url->after_scheme = rest;
    if (!is_request) {
        struct cel_text fragment = rest;
        scan_until(&fragment, '#', &rest);
        if (!escapes_are_good(fragment))
            return "it has a bad % escape";
    }
    url->query = rest;
    scan_until(&url->query, '?', &rest);
    bool has_scheme = url->scheme.length > 0;
    if (scan_peek(&rest) != '/')
        return has_scheme ? NULL : "it begins with neither a scheme nor a slash";

    url->path = rest;
    if (scan_text(&rest, "//") && (has_scheme || (!is_request && scan_peek(&rest) != '/'))) {
        struct cel_text authority;
        scan_until(&rest, '/', &authority);
        scan_skip(&url->path, 2 + authority.length);
        const char *fault = read_authority(run, authority, url);
        if (fault != NULL)
            return fault;
    }
    return escapes_are_good(url->path) ? NULL : "it has a bad % escape";
}

/* Kubernetes wants it to pass as a request's URL, and then reads it as any other. */
struct cel_value cel_url_parse(struct cel_run *run, struct cel_text text)
{
    if (!cel_spend(run, text.length / CEL_CHARACTERS_PER_STEP) || !cel_has_room(run, text.length))
        return cel_spent();
    const char *fault = NULL;
    for (size_t i = 0; i < text.length; i++) {
        if (iscntrl((unsigned char)text.bytes[i]))
            fault = "it has a control character";
    }
    struct cel_url *url = arena_alloc(run->arena, sizeof *url);
    if (fault == NULL)
        fault = read_url(run, text, true, url);
    if (fault == NULL)
        fault = read_url(run, text, false, url);
    /* The text is not quoted, since it may hold a password. */
    return fault != NULL ? cel_error(run, "not a URL: %s", fault)
                         : (struct cel_value){CEL_URL, .url = url};
}

/* A path that was properly escaped stays as it was written. */
struct cel_value cel_url_escaped_path(struct cel_run *run, const struct cel_url *url)
{
    struct cel_text rest = url->path;
    if (!cel_spend(run, rest.length))
        return cel_spent();
    if (is_made_of(rest, UNRESERVED SUB_DELIMITERS ":@[]%/"))
        return cel_string(rest);
    AUTO(buf_free) struct buf out = {0};
    char byte;
    for (bool escaped; rest.length > 0 && scan_byte(&rest, &byte, &escaped);) {
        if (is_in(byte, UNRESERVED "$&+,/:;=@"))
            buf_add_char(&out, byte);
        else
            buf_printf(&out, "%%%02X", (unsigned char)byte);
    }
    return cel_new_string(run, &out);
}

static struct cel_value decode_query_part(struct cel_run *run, struct cel_text rest)
{
    AUTO(buf_free) struct buf bytes = {0};
    char byte;
    for (bool escaped; rest.length > 0 && scan_byte(&rest, &byte, &escaped);)
        buf_add(&bytes, byte == '+' && !escaped ? " " : &byte, 1);
    if (text_is_utf8(buf_text(&bytes), bytes.length))
        return cel_new_string(run, &bytes);
    AUTO(buf_free) struct buf valid = {0};
    text_add_utf8(&valid, bytes.data, bytes.length);
    return cel_new_string(run, &valid);
}

/* Adds a value to the list of its name, among `count` pairs. Returns how many there then are. */
static size_t add_parameter(struct cel_run *run, struct cel_value *pairs, size_t count,
                            struct cel_value name, struct cel_value value)
{
    size_t at = 0;
    while (at < count && cel_spend(run, 1) && !cel_equal(run, pairs[2 * at], name))
        at++;
    struct cel_items earlier = pairs[2 * at + 1].items;
    struct cel_value *values = cel_new_values(run, earlier.count + 1);
    if (values == NULL)
        return count;
    for (size_t i = 0; i < earlier.count; i++)
        values[i] = earlier.values[i];
    values[earlier.count] = value;
    pairs[2 * at] = name;
    pairs[2 * at + 1] = cel_list(values, earlier.count + 1);
    return count + (at == count);
}

/* As in Go, a parameter with a semicolon or a bad escape is left out. */
struct cel_value cel_url_query(struct cel_run *run, const struct cel_url *url)
{
    size_t most = 1;
    for (size_t i = 0; i < url->query.length; i++)
        most += url->query.bytes[i] == '&';
    cel_spend(run, url->query.length);
    struct cel_value *pairs = cel_new_values(run, 2 * most);
    size_t count = 0;
    for (struct cel_text rest = url->query; rest.length > 0 && !cel_is_spent(run);) {
        struct cel_text name, value;
        scan_until(&rest, '&', &value);
        if (value.length == 0 || memchr(value.bytes, ';', value.length) || !escapes_are_good(value))
            continue;
        scan_until(&value, '=', &name);
        count = add_parameter(run, pairs, count, decode_query_part(run, name),
                              decode_query_part(run, value));
    }
    return cel_is_spent(run) ? cel_spent() : (struct cel_value){CEL_MAP, .items = {pairs, count}};
}
