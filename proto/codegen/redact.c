#include "proto/codegen/redact.h"

#include <ctype.h>
#include <string.h>

#include "runtime/base/strlist.h"

enum {
    KEY_LABEL_LIMIT = 40, /* Between BEGIN and the dashes. */
    KEY_LINE_MINIMUM = 40,
    KEY_BODY_MINIMUM = 10, /* Where nothing else stands between the markers. */
    KEY_GAP_LIMIT = 256, /* Between a key's lines: headers, quotes, the prefixes of grep or diff. */
    AWS_KEY_LENGTH = 20,
    JWT_PART_MINIMUM = 8,
    URL_USER_LIMIT = 256,
};

/* A token is a prefix, and then at least `minimum` letters, digits and `others`. */
static const struct token {
    const char *prefix, *others;
    size_t minimum;
    const char *kind;
} tokens[] = {
    {"AIza", "_-", 35, "google-api-key"},
    {"ghp_", "", 36, "github-token"},
    {"gho_", "", 36, "github-token"},
    {"ghu_", "", 36, "github-token"},
    {"ghs_", "", 36, "github-token"},
    {"ghr_", "", 36, "github-token"},
    {"github_pat_", "_", 40, "github-token"},
    {"glpat-", "_-", 20, "gitlab-token"},
    {"npm_", "", 36, "npm-token"},
    {"sk-ant-", "_-", 20, "anthropic-key"},
    {"sk-proj-", "_-", 20, "openai-key"},
    {"sk-svcacct-", "_-", 20, "openai-key"},
    {"sk-", "", 20, "openai-key"},
    {"sk_live_", "", 16, "stripe-key"},
    {"rk_live_", "", 16, "stripe-key"},
    {"xoxa-", "-", 10, "slack-token"},
    {"xoxb-", "-", 10, "slack-token"},
    {"xoxp-", "-", 10, "slack-token"},
    {"xoxr-", "-", 10, "slack-token"},
    {"xoxs-", "-", 10, "slack-token"},
};

static bool has_prefix(const char *at, const char *end, const char *prefix)
{
    size_t length = strlen(prefix);
    return (size_t)(end - at) >= length && memcmp(at, prefix, length) == 0;
}

/* How many letters, digits and `others` follow each other from `at`. */
static size_t run_length(const char *at, const char *end, const char *others)
{
    const char *c = at;
    while (c < end && (isalnum((unsigned char)*c) || (*c != '\0' && strchr(others, *c) != NULL)))
        c++;
    return (size_t)(c - at);
}

static const char *at_most(const char *at, const char *end, size_t limit)
{
    return (size_t)(end - at) > limit ? at + limit : end;
}

/* Each of the following returns the end of what it names, if that starts at `at`, or NULL. */

static const char *token_end(const char *at, const char *end, const char **kind)
{
    for (const struct token *token = tokens; token < tokens + COUNT(tokens); token++) {
        if (*at != token->prefix[0] || !has_prefix(at, end, token->prefix))
            continue;
        const char *body = at + strlen(token->prefix);
        size_t length = run_length(body, end, token->others);
        if (length >= token->minimum) {
            *kind = token->kind;
            return body + length;
        }
    }
    return NULL;
}

static const char *aws_key_end(const char *at, const char *end)
{
    if (!has_prefix(at, end, "AKIA") && !has_prefix(at, end, "ASIA"))
        return NULL;
    const char *c = at;
    while (c < end && (isupper((unsigned char)*c) || isdigit((unsigned char)*c)))
        c++;
    return c - at >= AWS_KEY_LENGTH ? c : NULL;
}

static const char *jwt_end(const char *at, const char *end)
{
    for (int part = 0; part < 2; part++) { /* The header and the claims: JSON objects, in Base64. */
        if (!has_prefix(at, end, "eyJ"))
            return NULL;
        size_t length = run_length(at, end, "_-");
        if (length < JWT_PART_MINIMUM || !has_prefix(at + length, end, "."))
            return NULL;
        at += length + 1;
    }
    return at + run_length(at, end, "_-");
}

static const char *key_marker_end(const char *at, const char *end, const char *opening)
{
    if (!has_prefix(at, end, opening))
        return NULL;
    const char *label = at + strlen(opening);
    size_t length = run_length(label, at_most(label, end, KEY_LABEL_LIMIT), " ");
    bool is_private = memmem(label, length, "PRIVATE KEY", strlen("PRIVATE KEY")) != NULL;
    return is_private && has_prefix(label + length, end, "-----") ? label + length + 5 : NULL;
}

/* A key may lack its last lines. Source code that only names the markers is no key. */
static const char *key_end(const char *at, const char *end)
{
    const char *last = key_marker_end(at, end, "-----BEGIN ");
    if (last == NULL)
        return NULL;
    bool has_body = false;
    for (const char *c = last; c < at_most(last, end, KEY_GAP_LIMIT);) {
        const char *closed = key_marker_end(c, end, "-----END ");
        if (closed != NULL)
            return has_body || run_length(last, c, "+/=\r\n") > KEY_BODY_MINIMUM ? closed : NULL;
        size_t length = run_length(c, end, "+/=");
        c += length > 0 ? length : 1;
        if (length >= KEY_LINE_MINIMUM) {
            last = c;
            has_body = true;
        }
    }
    return has_body ? last : NULL;
}

/* In ://user:password@, only the password is secret; *start moves to it. */
static const char *url_password_end(const char **start, const char *end)
{
    if (!has_prefix(*start, end, "://"))
        return NULL;
    const char *user = *start + 3;
    end = at_most(user, end, URL_USER_LIMIT);
    const char *colon = user + run_length(user, end, "._~%+-");
    if (!has_prefix(colon, end, ":"))
        return NULL;
    const char *password = colon + 1;
    const char *after = password + run_length(password, end, "._~%+-!*=");
    bool is_format = has_prefix(password, end, "%s@");
    if (after == password || is_format || !has_prefix(after, end, "@"))
        return NULL;
    *start = password;
    return after;
}

/* An escape such as \n, or a terminal's colour, can run into a secret. */
static bool starts_word(const char *text, size_t at)
{
    if (at == 0 || !isalnum((unsigned char)text[at - 1]))
        return true;
    if (at >= 2 && text[at - 2] == '\\')
        return true;
    size_t before = at - 1;
    while (before > 0 && at - before < 16 && strchr("0123456789;", text[before - 1]) != NULL)
        before--;
    return strchr("mK", text[at - 1]) != NULL && before >= 2 &&
           memcmp(text + before - 2, "\033[", 2) == 0;
}

/* The end of the secret at *start, which it may move on, or NULL. */
static const char *secret_end(const char *text, const char **start, const char *end,
                              const char **kind)
{
    const char *at = *start;
    if (*at == '-') {
        *kind = "private-key";
        return key_end(at, end);
    }
    if (*at == ':') {
        *kind = "url-password";
        return url_password_end(start, end);
    }
    if (!isalpha((unsigned char)*at) || !starts_word(text, (size_t)(at - text)))
        return NULL;
    if (*at == 'e') { /* Not from within a run of its own characters: that would be quadratic. */
        *kind = "jwt";
        return at > text && (at[-1] == '-' || at[-1] == '_') ? NULL : jwt_end(at, end);
    }
    *kind = "aws-access-key";
    const char *stop = aws_key_end(at, end);
    return stop != NULL ? stop : token_end(at, end, kind);
}

bool redact_find(const char *text, size_t length, size_t from, struct secret *out)
{
    for (size_t at = from; at < length; at++) {
        const char *start = text + at;
        const char *kind = NULL;
        const char *stop = secret_end(text, &start, text + length, &kind);
        if (stop != NULL) {
            *out = (struct secret){kind, (size_t)(start - text), (size_t)(stop - text)};
            return true;
        }
    }
    return false;
}

static void add_marks(struct buf *out, const char *kind, const char *at, const char *end)
{
    while (at < end) {
        const char *line_end = memchr(at, '\n', (size_t)(end - at));
        buf_printf(out, REDACT_MARK "%s]%s", kind, line_end != NULL ? "\n" : "");
        at = line_end != NULL ? line_end + 1 : end;
    }
}

void redact_add(struct buf *out, const char *text, size_t length, size_t from, size_t to)
{
    struct secret secret = {0};
    while (from < to && redact_find(text, length, secret.end, &secret) && secret.start < to) {
        if (secret.end <= from)
            continue;
        if (secret.start > from) {
            buf_add(out, text + from, secret.start - from);
            from = secret.start;
        }
        size_t stop = secret.end < to ? secret.end : to;
        add_marks(out, secret.kind, text + from, text + stop);
        from = stop;
    }
    buf_add(out, text + from, to - from);
}

/* How many secrets of a kind a text has. */
static size_t count_kind(const char *text, size_t length, const char *kind)
{
    size_t count = 0;
    for (struct secret secret = {0}; redact_find(text, length, secret.end, &secret);)
        count += strcmp(secret.kind, kind) == 0;
    return count;
}

const char *redact_overwritten(const struct buf *before, const char *after)
{
    const char *text = buf_text(before);
    AUTO(strlist_free) struct strlist checked = {0};
    for (struct secret secret = {0}; redact_find(text, before->length, secret.end, &secret);) {
        if (strlist_has(&checked, secret.kind))
            continue;
        strlist_add(&checked, secret.kind);
        AUTO(mem_free) char *mark = mem_format(REDACT_MARK "%s]", secret.kind);
        if (strstr(after, mark) != NULL && count_kind(after, strlen(after), secret.kind) <
                                               count_kind(text, before->length, secret.kind))
            return secret.kind;
    }
    return NULL;
}
