#include "proto/egress/host.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "proto/egress/ip.h"
#include "proto/excerpt.h"
#include "runtime/base/text.h"

#define DIGITS "0123456789"

enum {
    LABEL_LIMIT = 63
};

static bool is_number(const char *label)
{
    if (text_starts_with(label, "0x"))
        return label[2 + strspn(label + 2, DIGITS "abcdef")] == '\0';
    return label[strspn(label, DIGITS)] == '\0';
}

static bool is_name(const char *name)
{
    for (;;) {
        size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz" DIGITS "-_");
        if (length == 0 || length > LABEL_LIMIT)
            return false;
        if (name[length] != '.')
            return name[length] == '\0' && !is_number(name);
        name += length + 1;
    }
}

static bool read_name(const char *bytes, size_t length, struct egress_host *out)
{
    bool bracketed = length >= 2 && bytes[0] == '[' && bytes[length - 1] == ']';
    if (bracketed) {
        bytes++;
        length -= 2;
    } else if (length > 0 && bytes[length - 1] == '.') {
        length--;
    }
    if (length > EGRESS_NAME_LIMIT)
        return false;
    for (size_t i = 0; i < length; i++)
        out->name[i] = (char)tolower((unsigned char)bytes[i]);
    if (strlen(out->name) != length || bracketed != (strchr(out->name, ':') != NULL))
        return false;

    struct ip ip;
    if (!ip_parse(out->name, &ip))
        return is_name(out->name);
    snprintf(out->name, sizeof out->name, "%s", ip_format(&ip).text);
    return true;
}

static bool read_host(const char *bytes, size_t length, struct egress_host *out)
{
    size_t digits = length;
    while (digits > 0 && isdigit((unsigned char)bytes[digits - 1]))
        digits--;
    if (digits == 0 || bytes[digits - 1] != ':')
        return read_name(bytes, length, out);

    unsigned port = 0;
    for (size_t i = digits; i < length && port <= UINT16_MAX; i++)
        port = 10 * port + (unsigned)(bytes[i] - '0');
    out->port = (uint16_t)port;
    return port <= UINT16_MAX && read_name(bytes, digits - 1, out);
}

int egress_host_parse(const char *bytes, size_t length, uint16_t default_port,
                      struct egress_host *out, struct berth_error *err)
{
    *out = (struct egress_host){.port = default_port};
    if (read_host(bytes, length, out) && out->port != 0)
        return 0;
    *out = (struct egress_host){0};
    AUTO(mem_free) char *text = mem_strndup(bytes, length);
    return berth_fail(err, BERTH_REASON_BAD_REQUEST, "%s is not a host and port",
                      excerpt(text).text);
}

bool egress_host_equal(const struct egress_host *a, const struct egress_host *b)
{
    return a->port == b->port && a->plain == b->plain && strcmp(a->name, b->name) == 0;
}

static struct egress_host_text format(const char *scheme, const struct egress_host *host)
{
    struct egress_host_text out;
    bool v6 = strchr(host->name, ':') != NULL;
    char *end = stpcpy(stpcpy(out.text, scheme), v6 ? "[" : "");
    end = stpcpy(stpcpy(end, host->name), v6 ? "]" : "");
    if (host->port != (host->plain ? 80 : 443))
        stpcpy(stpcpy(end, ":"), text_decimal(host->port).text);
    return out;
}

struct egress_host_text egress_host_authority(const struct egress_host *host)
{
    return format("", host);
}

struct egress_host_text egress_host_format(const struct egress_host *host)
{
    return format(host->plain ? "http://" : "", host);
}

int egress_pattern_parse(const char *text, struct egress_pattern *out, struct berth_error *err)
{
    const char *rest = text;
    bool plain = text_starts_with(text, "http://");
    if (plain || text_starts_with(text, "https://"))
        rest += strlen(plain ? "http://" : "https://");
    out->below = text_starts_with(rest, "*.");
    if (out->below)
        rest += strlen("*.");

    if (egress_host_parse(rest, strlen(rest), plain ? 80 : 443, &out->host, NULL) < 0 ||
        (out->below && !is_name(out->host.name)))
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "%s is not a host: write one like example.com, *.example.com, "
                          "example.com:8443 or http://example.com, with no path",
                          excerpt(text).text);
    out->host.plain = plain;
    return 0;
}

bool egress_pattern_matches(const struct egress_pattern *pattern, const struct egress_host *host)
{
    if (!pattern->below)
        return egress_host_equal(&pattern->host, host);
    size_t length = strlen(host->name);
    size_t suffix = strlen(pattern->host.name);
    return pattern->host.port == host->port && pattern->host.plain == host->plain &&
           length > suffix && host->name[length - suffix - 1] == '.' &&
           text_ends_with(host->name, pattern->host.name);
}
