#include "actors/proxy/resolver.h"

#include <netdb.h>
#include <stdlib.h>
#include <string.h>

void resolved_add(struct resolved *resolved, const struct ip *address)
{
    size_t alike = 0;
    for (size_t i = 0; i < resolved->count; i++)
        alike += ip_is_v4(&resolved->addresses[i]) == ip_is_v4(address);
    if (alike < RESOLVED_FAMILY_LIMIT)
        resolved->addresses[resolved->count++] = *address;
}

static struct ip ip_of(const struct addrinfo *entry)
{
    const void *address = entry->ai_addr;
    if (entry->ai_family == AF_INET)
        return ip_from_v4((const uint8_t *)&((const struct sockaddr_in *)address)->sin_addr);
    struct ip ip;
    memcpy(ip.bytes, &((const struct sockaddr_in6 *)address)->sin6_addr, sizeof ip.bytes);
    return ip;
}

static void resolve(const struct resolver *resolver UNUSED, const char *name, struct resolved *out)
{
    struct addrinfo *entries = NULL;
    int status = getaddrinfo(name, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &entries);
    if (status != 0) {
        berth_fail(&out->err, BERTH_REASON_UNREACHABLE, "look up %s: %s", name,
                   gai_strerror(status));
        return;
    }
    for (const struct addrinfo *entry = entries; entry != NULL; entry = entry->ai_next) {
        struct ip ip = ip_of(entry);
        resolved_add(out, &ip);
    }
    freeaddrinfo(entries);
}

const struct resolver system_resolver = {.resolve = resolve};

void resolver_widen_pool(void)
{
    setenv("UV_THREADPOOL_SIZE", "64", false);
}
