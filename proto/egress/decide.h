/* What a claim's bindings say about a host, and about one request.
 *
 * Bindings add up: a request passes if any of them allows it. A refusal's message names the host
 * and the rule, and the flag or field that would allow it. */
#pragma once

#include "proto/egress/binding.h"
#include "proto/egress/reasons.h"
#include "runtime/http/header.h"

struct egress_access {
    const struct egress_binding *binding; /* The first with this host. */
    bool inspected;    /* Each request must be seen: there are rules, a credential, or no TLS. */
    bool knows_secret; /* The host is sent a credential, so any answer of its might hold one. */
};

/* Fails as HostNotAllowed. */
int egress_decide_host(const struct egress_bindings *bindings, const struct egress_host *host,
                       struct egress_access *out, struct berth_error *err);

struct egress_request {
    const struct egress_host *host;
    const char *method;
    const char *target; /* The path and query. */
    const struct http_header *headers;
};

struct egress_grant {
    const struct egress_binding *binding;
    bool knows_secret;
    char *target; /* To send. Under rules its path is the normalised one that they matched. */
    /* If set, this header goes in place of the client's of that name. The value holds a secret. */
    const char *header;
    char *value;
};

/* The binding is the one whose placeholder the request shows, or else the first that allows it,
 * those with a credential before the rest, and of those a host's own before a wildcard's. Its
 * credential is added unless the request has that header already.
 *
 * A placeholder is swapped only there or in Authorization: an origin might keep any other header,
 * and show it later in a form that no redaction knows.
 *
 * Fails as HostNotAllowed, RequestNotAllowed, WrongPlaceholder, SecretUnavailable or BadRequest.
 * Either way the caller frees the grant, whose binding is then the one at fault, if any. */
int egress_decide_request(const struct egress_bindings *bindings,
                          const struct egress_request *request, struct egress_grant *out,
                          struct berth_error *err);
void egress_grant_free(struct egress_grant *grant);
