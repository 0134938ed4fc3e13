#include "proto/egress/credential.h"

#include <string.h>
#include <strings.h>

#include "proto/base64.h"
#include "proto/excerpt.h"
#include "proto/redact/spellings.h"
#include "runtime/base/text.h"
#include "runtime/http/header.h"

#define BASIC "Basic "

int egress_scheme_parse(const char *name, enum egress_scheme *out, struct berth_error *err)
{
    static const char *const names[] = {
        [EGRESS_BEARER] = "bearer",
        [EGRESS_BASIC] = "basic",
        [EGRESS_TOKEN] = "token",
        [EGRESS_HEADER] = "header",
    };
    for (*out = EGRESS_HEADER; *out != EGRESS_NO_CREDENTIAL; (*out)--)
        if (text_equal(name, names[*out]))
            return 0;
    return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                      "%s is not a scheme: write bearer, basic, token or header",
                      excerpt(name).text);
}

/* Returns the first placeholder in `text`, with its length, or NULL. */
static const char *next_placeholder(const char *text, size_t *length)
{
    size_t prefix = strlen(EGRESS_PLACEHOLDER_PREFIX);
    for (; (text = strstr(text, EGRESS_PLACEHOLDER_PREFIX)) != NULL; text += prefix) {
        *length = prefix + strspn(text + prefix, "abcdefghijklmnopqrstuvwxyz"
                                                 "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789");
        if (*length > prefix)
            break;
    }
    return text;
}

static bool is_placeholder(const char *text)
{
    size_t length = 0;
    return next_placeholder(text, &length) == text && text[length] == '\0';
}

int egress_secret_check(const char *secret, struct berth_error *err)
{
    size_t length = strlen(secret);
    if (length == 0 || length > EGRESS_SECRET_LIMIT)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "the secret is empty, or past %d KiB",
                          EGRESS_SECRET_LIMIT >> 10);
    /* An origin would trim it, and then echo what no pattern matches. */
    if (secret[0] == ' ' || secret[length - 1] == ' ')
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "the secret begins or ends with a space");
    for (size_t i = 0; i < length; i++)
        if ((unsigned char)secret[i] < ' ' || secret[i] == 0x7f)
            return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                              "the secret holds a line break or another control character");
    return 0;
}

int egress_credential_check(const struct egress_credential *credential, struct berth_error *err)
{
    const char *header = egress_credential_header(credential);
    if (header == NULL || !http_is_token(header) || http_header_is_hop(NULL, header))
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "the scheme \"header\" needs the name of a header that reaches the "
                          "origin, such as X-Api-Key");
    if (credential->username != NULL && strchr(credential->username, ':') != NULL)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "a username cannot hold a colon");
    if (credential->placeholder != NULL && !is_placeholder(credential->placeholder))
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "a placeholder is " EGRESS_PLACEHOLDER_PREFIX " and letters or digits");
    if (credential->scheme == EGRESS_NO_CREDENTIAL &&
        (credential->secret != NULL || credential->placeholder != NULL))
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "a credential needs a scheme");
    return credential->secret != NULL ? egress_secret_check(credential->secret, err) : 0;
}

void egress_credential_free(struct egress_credential *credential)
{
    mem_free(&credential->username);
    mem_free(&credential->header);
    mem_free(&credential->placeholder);
    mem_free(&credential->secret);
}

const char *egress_credential_header(const struct egress_credential *credential)
{
    return credential->scheme == EGRESS_HEADER ? credential->header : "Authorization";
}

static char *basic_encode(const char *pair)
{
    struct buf value = {0};
    buf_add_text(&value, BASIC);
    base64_encode(&value, pair, strlen(pair));
    return buf_take(&value);
}

/* USERNAME:PASSWORD, or NULL if the value is of another kind. */
static char *basic_decode(const char *value)
{
    if (strncasecmp(value, BASIC, strlen(BASIC)) != 0)
        return NULL;
    value += strlen(BASIC);
    AUTO(buf_free) struct buf pair = {0};
    return base64_decode(&pair, value + strspn(value, " ")) ? buf_take(&pair) : NULL;
}

char *egress_credential_value(const struct egress_credential *credential)
{
    if (credential->scheme == EGRESS_HEADER)
        return mem_strdup(credential->secret);
    if (credential->scheme != EGRESS_BASIC)
        return mem_format("%s %s", credential->scheme == EGRESS_BEARER ? "Bearer" : "token",
                          credential->secret);
    const char *username = credential->username != NULL ? credential->username : "x-access-token";
    AUTO(mem_free) char *pair = mem_format("%s:%s", username, credential->secret);
    return basic_encode(pair);
}

/* Only the first is swapped, so a request cannot grow by more than one secret. */
char *egress_credential_swap(const struct egress_credential *credential, const char *value)
{
    AUTO(mem_free) char *pair = basic_decode(value);
    const char *text = pair != NULL ? pair : value;
    size_t length = 0;
    const char *found = next_placeholder(text, &length);
    AUTO(mem_free) char *placeholder = found != NULL ? mem_strndup(found, length) : NULL;
    if (found == NULL || !text_equal(placeholder, credential->placeholder))
        return NULL;

    AUTO(mem_free)
    char *swapped =
        mem_format("%.*s%s%s", (int)(found - text), text, credential->secret, found + length);
    return pair != NULL ? basic_encode(swapped) : mem_take(&swapped);
}

void egress_credential_spell(const struct egress_credential *credential, struct strlist *patterns)
{
    spellings_add(patterns, credential->secret);
    if (credential->scheme == EGRESS_BASIC) {
        AUTO(mem_free) char *value = egress_credential_value(credential);
        strlist_add(patterns, value + strlen(BASIC));
    }
}

void egress_placeholders_find(const char *value, struct strlist *found)
{
    AUTO(mem_free) char *pair = basic_decode(value);
    const char *text = pair != NULL ? pair : value;
    for (size_t length = 0; (text = next_placeholder(text, &length)) != NULL; text += length)
        strlist_addf(found, "%.*s", (int)length, text);
}
