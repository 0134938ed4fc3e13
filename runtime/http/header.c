#include "runtime/http/header.h"

#include <string.h>
#include <strings.h>

const char *http_header_get(const struct http_header *headers, const char *name)
{
    for (; headers != NULL && headers->name != NULL; headers++)
        if (http_name_is(headers->name, name))
            return headers->value;
    return NULL;
}

static bool lists(const char *value, const char *token)
{
    size_t length = strlen(token);
    for (; *value != '\0'; value += strcspn(value, ",")) {
        value += strspn(value, ", \t");
        if (strcspn(value, ",; \t") == length && strncasecmp(value, token, length) == 0)
            return true;
    }
    return false;
}

bool http_header_has(const struct http_header *headers, const char *name, const char *token)
{
    for (; headers != NULL && headers->name != NULL; headers++)
        if (http_name_is(headers->name, name) && lists(headers->value, token))
            return true;
    return false;
}

bool http_header_is_hop(const struct http_header *headers, const char *name)
{
    static const char *const always[] = {
        "Connection",
        "Content-Length",
        "Expect",
        "Host",
        "Keep-Alive",
        "Proxy-Authenticate",
        "Proxy-Authorization",
        "Proxy-Connection",
        "TE",
        "Trailer",
        "Transfer-Encoding",
        "Upgrade",
    };
    for (size_t i = 0; i < COUNT(always); i++)
        if (http_name_is(name, always[i]))
            return true;
    return http_header_has(headers, "Connection", name);
}

static bool is_token_char(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '-' ||
           (c != '\0' && strchr("!#$%&'*+.^_`|~", c) != NULL);
}

bool http_is_token(const char *text)
{
    size_t length = 0;
    while (is_token_char(text[length]))
        length++;
    return length > 0 && text[length] == '\0';
}

bool http_header_write(struct buf *out, const char *name, const char *value)
{
    if (!http_is_token(name))
        return false;
    for (const unsigned char *c = (const unsigned char *)value; *c != '\0'; c++)
        if ((*c < ' ' && *c != '\t') || *c == 0x7f)
            return false;

    buf_add_text(out, name);
    buf_add_text(out, ": ");
    buf_add_text(out, value);
    buf_add_text(out, "\r\n");
    return true;
}
