/* Where a secret is read from. It owns its strings, and holds no secret. */
#pragma once

#include "runtime/base/json.h"

enum secret_origin {
    SECRET_NOWHERE,
    SECRET_ENV,
    SECRET_FILE,
    SECRET_COMMAND,
    SECRET_REF, /* A Kubernetes Secret. */
};

struct secret_source {
    enum secret_origin origin;
    char *name; /* The variable, the path, the command, or the Secret's name. */
    char *key;  /* In the Secret. */
};

/* Fails as BadRequest unless `json` names exactly one source. */
int secret_source_decode(const json_t *json, struct secret_source *out, struct berth_error *err);
struct secret_source secret_source_copy(const struct secret_source *source);
bool secret_source_equal(const struct secret_source *a, const struct secret_source *b);
void secret_source_free(struct secret_source *source);

/* Makes a secret that a header can carry of what a source held: drops a byte order mark, and the
 * white space at each end. Fails as SecretUnavailable. The caller frees the result. */
char *secret_from_bytes(const char *bytes, size_t length, struct berth_error *err);
