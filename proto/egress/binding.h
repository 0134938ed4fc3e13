/* A Connection as it is bound to one claim: plain data that owns all that it points to. */
#pragma once

#include "proto/egress/credential.h"
#include "proto/egress/host.h"

struct egress_rule {
    struct strlist methods; /* None: any. */
    char *path;             /* A pattern of path.h. */
};

struct egress_binding {
    char *name; /* The Connection's. */
    struct egress_pattern *hosts;
    size_t host_count;
    struct egress_rule *rules; /* None: every request. */
    size_t rule_count;
    struct egress_credential credential;
};

/* The zero value allows nothing. */
struct egress_bindings {
    struct egress_binding *items;
    size_t count;
};

/* Returns an empty binding to fill in, valid until the next is added. */
struct egress_binding *egress_bindings_add(struct egress_bindings *bindings, const char *name);
/* Each of these three fails as BadRequest. A NULL `path` is any path. */
int egress_binding_add_host(struct egress_binding *binding, const char *pattern,
                            struct berth_error *err);
int egress_binding_add_rule(struct egress_binding *binding, const struct strlist *methods,
                            const char *path, struct berth_error *err);
/* Checks the credentials, and that no two share a name. */
int egress_bindings_check(const struct egress_bindings *bindings, struct berth_error *err);
void egress_bindings_free(struct egress_bindings *bindings);

bool egress_binding_has_host(const struct egress_binding *binding, const struct egress_host *host);
/* `path` is normalised, or NULL for one that cannot be, which no rule matches. */
bool egress_binding_allows(const struct egress_binding *binding, const struct egress_host *host,
                           const char *method, const char *path);
