#include "runtime/base/endpoint.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/base/text.h"

#define DIGITS "0123456789"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS ".-_"

static bool skip(const char **text, const char *prefix)
{
    if (!text_starts_with(*text, prefix))
        return false;
    *text += strlen(prefix);
    return true;
}

/* Leaves out->host NULL if there is no host. Either kind of address may be in brackets, for
 * templates that cannot tell which they are given. */
static bool read_host(const char **text, struct endpoint *out)
{
    if (skip(text, "[")) {
        size_t length = strcspn(*text, "]");
        out->host = mem_strndup(*text, length);
        *text += length;
        int family = strchr(out->host, ':') != NULL ? AF_INET6 : AF_INET;
        return skip(text, "]") && inet_pton(family, out->host, &(struct in6_addr){0}) == 1;
    }
    size_t length = strspn(*text, NAME_CHARACTERS);
    out->host = length > 0 ? mem_strndup(*text, length) : NULL;
    *text += length;
    return true;
}

static bool read_port(const char **text, struct endpoint *out)
{
    if (!skip(text, ":"))
        return false;
    size_t length = strspn(*text, DIGITS);
    unsigned long port = strtoul(*text, NULL, 10);
    *text += length;
    out->port = (uint16_t)port;
    return length > 0 && port <= UINT16_MAX;
}

static bool read_prefix(const char *text, struct endpoint *out)
{
    size_t length = strspn(text, NAME_CHARACTERS "/~%!$&'()*+,;=:@");
    if (text[length] != '\0' || (length > 0 && text[0] != '/'))
        return false;
    while (length > 0 && text[length - 1] == '/')
        length--;
    out->prefix = length > 0 ? mem_strndup(text, length) : NULL;
    return true;
}

static bool read_endpoint(const char *text, struct endpoint *out)
{
    if (skip(&text, "unix:")) {
        out->socket_path = mem_strdup(text);
        return *text != '\0';
    }
    out->tls = skip(&text, "https://");
    if (!out->tls && !skip(&text, "http://"))
        return read_host(&text, out) && read_port(&text, out) && *text == '\0';

    out->port = out->tls ? 443 : 80;
    if (!read_host(&text, out) || out->host == NULL)
        return false;
    return (*text != ':' || read_port(&text, out)) && read_prefix(text, out);
}

int endpoint_parse(const char *text, struct endpoint *out, struct berth_error *err)
{
    *out = (struct endpoint){0};
    if (read_endpoint(text, out))
        return 0;
    endpoint_free(out);
    return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                      "\"%s\" is not an address: write HOST:PORT, [IPV6]:PORT, :PORT, unix:PATH "
                      "or http[s]://HOST[:PORT][/PATH]",
                      text);
}

struct endpoint endpoint_copy(const struct endpoint *endpoint)
{
    struct endpoint copy = *endpoint;
    copy.socket_path = mem_strdup(endpoint->socket_path);
    copy.host = mem_strdup(endpoint->host);
    copy.prefix = mem_strdup(endpoint->prefix);
    return copy;
}

char *endpoint_format(const struct endpoint *endpoint)
{
    if (endpoint->socket_path != NULL)
        return mem_format("unix:%s", endpoint->socket_path);
    const char *host = endpoint->host != NULL ? endpoint->host : "";
    return mem_format(strchr(host, ':') != NULL ? "[%s]:%u" : "%s:%u", host, endpoint->port);
}

void endpoint_free(struct endpoint *endpoint)
{
    free(endpoint->socket_path);
    free(endpoint->host);
    free(endpoint->prefix);
    *endpoint = (struct endpoint){0};
}
