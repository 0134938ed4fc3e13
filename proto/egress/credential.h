/* How a secret travels in a request, and the placeholder that stands for it in a sandbox. */
#pragma once

#include "proto/omnia.h"
#include "runtime/base/error.h"
#include "runtime/base/strlist.h"

enum {
    EGRESS_SECRET_LIMIT = 16 << 10
};

enum egress_scheme {
    EGRESS_NO_CREDENTIAL,
    EGRESS_BEARER, /* Authorization: Bearer SECRET */
    EGRESS_BASIC,  /* Authorization: Basic, of USERNAME:SECRET */
    EGRESS_TOKEN,  /* Authorization: token SECRET */
    EGRESS_HEADER, /* HEADER: SECRET */
};

/* It owns its strings. The zero value is no credential. */
struct egress_credential {
    enum egress_scheme scheme;
    char *username;    /* For basic. NULL means x-access-token. */
    char *header;      /* For header. */
    char *placeholder; /* Optional: the prefix, then letters and digits. */
    char *secret;      /* NULL while it cannot be read. */
};

/* Each fails as BadRequest, and no message quotes a secret. */
int egress_scheme_parse(const char *name, enum egress_scheme *out, struct berth_error *err);
int egress_secret_check(const char *secret, struct berth_error *err);
int egress_credential_check(const struct egress_credential *credential, struct berth_error *err);
void egress_credential_free(struct egress_credential *credential);

/* The name of the header that carries it. */
const char *egress_credential_header(const struct egress_credential *credential);

/* These three need the secret. The caller frees what they return. */

char *egress_credential_value(const struct egress_credential *credential);
/* A header's value with the secret for its placeholder, inside Basic too; NULL if it has none. */
char *egress_credential_swap(const struct egress_credential *credential, const char *value);
/* Adds the patterns by which to redact it. */
void egress_credential_spell(const struct egress_credential *credential, struct strlist *patterns);

/* Adds whatever has the shape of a placeholder in a URL or a header's value, inside Basic too. */
void egress_placeholders_find(const char *value, struct strlist *found);
