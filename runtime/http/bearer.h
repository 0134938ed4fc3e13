/* A client's bearer token, which may be kept in a file that is renewed, as a pod's is. */
#pragma once

#include <stddef.h>

enum {
    BEARER_FILE_LIMIT = 1 << 15
};

/* The token in `text`, without the space that a file or a paste brings along; or NULL if it holds
 * none. The caller frees it. */
char *bearer_parse(const char *text, size_t length);

/* The value of Authorization, for the caller to free: with the token that `file` holds now, if it
 * is a regular file that holds one, and else with `token`. Either may be NULL, as may the result.
 */
char *bearer_authorization(const char *token, const char *file);
