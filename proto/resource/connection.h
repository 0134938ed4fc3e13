/* A Connection, typed: one that is stored, or one that stands for a flag. It owns its strings. */
#pragma once

#include "proto/egress/binding.h"
#include "proto/resource/object.h"
#include "proto/resource/secret_source.h"

struct connection {
    char *name;
    struct strlist hosts;
    struct egress_rule *rules; /* As written: a path may be NULL. */
    size_t rule_count;
    /* Its placeholder and secret are a claim's, and NULL as it is decoded. */
    struct egress_credential credential;
    char *placeholder_env;
    struct secret_source source;

    struct secret_source browser_state; /* browserSession.source */
    struct strlist signed_out_urls;
};

/* `object` has passed resource_admit. Fills a zeroed `out`, which the caller frees whether or not
 * this succeeds. Fails as BadRequest for what the schema lets by and a proxy would not take. */
int connection_decode(const struct object *object, struct connection *out, struct berth_error *err);
void connection_free(struct connection *connection);

/* Adds it to a proxy's bindings. Fails as BadRequest. */
int connection_bind(const struct connection *connection, struct egress_bindings *bindings,
                    struct berth_error *err);

/* The zero value is an empty list. */
struct connections {
    struct connection *items;
    size_t count;
};

/* Adds a copy and returns it, valid until the next is added. */
struct connection *connections_add(struct connections *list, const struct connection *connection);
void connections_add_all(struct connections *list, const struct connections *more);
struct connection *connections_find(const struct connections *list, const char *name);
bool connections_have_sources(const struct connections *list);
void connections_free(struct connections *list);
