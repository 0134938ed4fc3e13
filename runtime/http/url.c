#include "runtime/http/url.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

void url_encode(struct buf *out, const char *text)
{
    while (*text != '\0') {
        size_t plain = strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                    "0123456789-._~");
        buf_add(out, text, plain);
        text += plain;
        if (*text != '\0')
            buf_printf(out, "%%%02X", (unsigned char)*text++);
    }
}

/* `plus` is what a plus sign stands for. */
static char *decode(const char *bytes, size_t length, char plus)
{
    AUTO(buf_free) struct buf out = {0};
    for (size_t i = 0; i < length; i++) {
        char c = bytes[i];
        if (c == '+') {
            c = plus;
        } else if (c == '%') {
            if (length - i < 3 || !isxdigit((unsigned char)bytes[i + 1]) ||
                !isxdigit((unsigned char)bytes[i + 2]))
                return NULL;
            c = (char)strtol((char[]){bytes[i + 1], bytes[i + 2], '\0'}, NULL, 16);
            i += 2;
        }
        if (c == '\0')
            return NULL;
        buf_add_char(&out, c);
    }
    return buf_take(&out);
}

char *url_decode(const char *bytes, size_t length)
{
    return decode(bytes, length, '+');
}

int url_query_get(const char *query, const char *name, char **value, struct berth_error *err)
{
    AUTO(mem_free) char *found = NULL;
    *value = NULL;
    while (*query != '\0') {
        size_t length = strcspn(query, "&");
        size_t key_length = strcspn(query, "=&");
        AUTO(mem_free) char *key = decode(query, key_length, ' ');
        if (key != NULL && strcmp(key, name) == 0) {
            if (found != NULL)
                return berth_fail(err, BERTH_REASON_BAD_REQUEST, "the query gives %s twice", name);
            size_t start = key_length + (key_length < length);
            found = decode(query + start, length - start, ' ');
            if (found == NULL)
                return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                                  "the query's %s is not properly percent-encoded", name);
        }
        query += length + (query[length] == '&');
    }
    *value = mem_take(&found);
    return 0;
}
