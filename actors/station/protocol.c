#include "actors/station/protocol.h"

#include <stdlib.h>

#include "actors/proxy/proxy.h"

static void serve_clear(struct message *message)
{
    struct station_serve *serve = (struct station_serve *)message;
    free(serve->claim);
    free(serve->channel);
    proxy_identity_free(&serve->identity);
    egress_settings_free(&serve->settings);
    connections_free(&serve->connections);
}

const struct message_type station_serve_type = {"station.serve", sizeof(struct station_serve),
                                                .clear = serve_clear, .urgent = true};
const struct message_type station_flush_type = {"station.flush", .size = sizeof(struct message)};

static const struct wire_field rule_fields[] = {
    {"methods", WIRE(struct egress_rule, methods)},
    {"path", WIRE(struct egress_rule, path), .optional = true},
    {0},
};
static const struct wire_field rule_element = {.kind = WIRE_KIND_STRUCT, .inner = rule_fields};

static const struct wire_field connection_fields[] = {
    {"name", WIRE(struct connection, name)},
    {"hosts", WIRE(struct connection, hosts)},
    {"rules", WIRE_ARRAY(struct connection, rules, rule_count, &rule_element)},
    {"scheme", WIRE_ENUM(struct connection, credential.scheme, EGRESS_HEADER + 1)},
    {"username", WIRE(struct connection, credential.username), .optional = true},
    {"header", WIRE(struct connection, credential.header), .optional = true},
    {"placeholder", WIRE(struct connection, credential.placeholder), .optional = true},
    {"secret", WIRE(struct connection, credential.secret), .optional = true},
    {"placeholderEnv", WIRE(struct connection, placeholder_env), .optional = true},
    {"source", WIRE_LOCAL(struct connection, source)},
    {"browserState", WIRE_LOCAL(struct connection, browser_state)},
    {"signedOutUrls", WIRE_LOCAL(struct connection, signed_out_urls)},
    {0},
};
const struct wire_field connection_wire_element = {.kind = WIRE_KIND_STRUCT,
                                                   .inner = connection_fields};

static const struct wire_field serve_fields[] = {
    {"egress", WIRE(struct station_serve, egress)},
    {"claim", WIRE(struct station_serve, claim)},
    {"channel", WIRE(struct station_serve, channel), .optional = true},
    {"certificate", WIRE(struct station_serve, identity.certificate), .optional = true},
    {"key", WIRE(struct station_serve, identity.key), .optional = true},
    {"allowPrivate", WIRE(struct station_serve, settings.allow_private)},
    {"upstreamCa", WIRE(struct station_serve, settings.upstream_ca), .optional = true},
    {"upstreamProxy", WIRE(struct station_serve, settings.upstream_proxy), .optional = true},
    {"connections", WIRE_ARRAY(struct station_serve, connections.items, connections.count,
                               &connection_wire_element)},
    {0},
};

static const struct wire_field decision_fields[] = {
    {"proxy", WIRE_LOCAL(struct proxy_decision, proxy)},
    {"time", WIRE(struct proxy_decision, time_ms)},
    {"verdict", WIRE_ENUM(struct proxy_decision, verdict, PROXY_CUT + 1)},
    {"host", WIRE(struct proxy_decision, host), .optional = true},
    {"method", WIRE(struct proxy_decision, method), .optional = true},
    {"path", WIRE(struct proxy_decision, path), .optional = true},
    {"connection", WIRE(struct proxy_decision, connection), .optional = true},
    {"credential", WIRE(struct proxy_decision, credential)},
    {"reason", WIRE(struct proxy_decision, why.reason), .optional = true},
    {"message", WIRE(struct proxy_decision, why.message), .optional = true},
    {0},
};

const struct wire_type station_serve_wire = {&station_serve_type, .fields = serve_fields};
const struct wire_type station_flush_wire = {.type = &station_flush_type};
const struct wire_type proxy_decision_wire = {&proxy_decision_type, .fields = decision_fields};
