#include "proto/egress/environment.h"

#include <stdlib.h>

#include "proto/digest.h"
#include "runtime/base/text.h"

#define OWN_LOOPBACK "localhost,127.0.0.1,::1"

enum {
    PLACEHOLDER_DIGITS = 40
};

void environment_give_placeholders(struct connections *connections, const char *claim_uid)
{
    for (size_t i = 0; i < connections->count; i++) {
        struct connection *connection = &connections->items[i];
        if (connection->placeholder_env == NULL)
            continue;
        const char *parts[] = {claim_uid, connection->placeholder_env};
        AUTO(mem_free) char *digest = digest_hex(parts, COUNT(parts), PLACEHOLDER_DIGITS);
        free(connection->credential.placeholder);
        connection->credential.placeholder = mem_format(EGRESS_PLACEHOLDER_PREFIX "%s", digest);
    }
}

/* Programs take a name in NO_PROXY for all the names below it too. */
static bool has_loopback(const struct connection *connection)
{
    for (size_t i = 0; i < connection->hosts.count; i++) {
        struct egress_pattern pattern;
        const char *name = pattern.host.name;
        if (egress_pattern_parse(connection->hosts.items[i], &pattern, NULL) == 0 &&
            (text_equal(name, "localhost") || text_ends_with(name, ".localhost") ||
             text_equal(name, "127.0.0.1") || text_equal(name, "::1")))
            return true;
    }
    return false;
}

void environment_describe(const struct connections *connections, struct strlist *env)
{
    bool proxies_loopback = false;
    for (size_t i = 0; i < connections->count; i++) {
        const struct connection *connection = &connections->items[i];
        proxies_loopback |= has_loopback(connection);
        if (connection->credential.placeholder == NULL)
            continue;
        AUTO(mem_free)
        char *variable =
            mem_format("%s=%s", connection->placeholder_env, connection->credential.placeholder);
        if (!strlist_has(env, variable))
            strlist_add(env, variable);
    }
    if (!proxies_loopback) {
        strlist_add(env, "NO_PROXY=" OWN_LOOPBACK);
        strlist_add(env, "no_proxy=" OWN_LOOPBACK);
    }
}
