/* The storage states that a sandbox is to be given. */
#pragma once

#include "proto/resource/connection.h"

struct parcel {
    char *connection;
    struct secret_source source;
    char *path; /* In the sandbox. */
    struct strlist signed_out_urls;
};

/* It owns its strings, and holds no secret. The zero value is none. */
struct parcels {
    struct parcel *items;
    size_t count;
};

/* Adds one if the role has a `session_path`, which may be NULL, and the Connection a session.
 * If another Connection has that path, its own place in the list is added to it. */
void parcels_add(struct parcels *parcels, const struct connection *connection,
                 const char *session_path);
void parcels_free(struct parcels *parcels);

/* Adds the variables that tell the sandbox of them. */
void parcels_describe(const struct parcels *parcels, struct strlist *env);
