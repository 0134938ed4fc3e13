/* Stand-ins, by the linker's --wrap, for the calls with which glibc would load shared libraries
 * from whatever image this static program runs in. */
#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <pwd.h>
#include <stdlib.h>

#include "runtime/base/text.h"

int __wrap_getpwuid_r(uid_t uid, struct passwd *entry, char *room, size_t size,
                      struct passwd **out);
int __wrap_getaddrinfo(const char *host, const char *port, const struct addrinfo *hints,
                       struct addrinfo **out);
void __wrap_freeaddrinfo(struct addrinfo *list);

/* libuv refers to this in a function that is never called here. */
int __wrap_getpwuid_r(UNUSED uid_t uid, UNUSED struct passwd *entry, UNUSED char *room,
                      UNUSED size_t size, struct passwd **out)
{
    *out = NULL;
    return ENOSYS;
}

struct address {
    struct addrinfo info;
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    };
};

/* Puts an address at the head of the list, if `host` is a literal of that family. */
static void prepend(struct addrinfo **list, int family, const char *host, uint16_t port)
{
    struct address *address = mem_zalloc(sizeof(*address));
    bool v4 = family == AF_INET;
    if (inet_pton(family, host, v4 ? (void *)&address->v4.sin_addr : &address->v6.sin6_addr) != 1) {
        free(address);
        return;
    }
    address->any.sa_family = (sa_family_t)family;
    *(v4 ? &address->v4.sin_port : &address->v6.sin6_port) = htons(port);
    address->info = (struct addrinfo){
        .ai_family = family,
        .ai_socktype = SOCK_STREAM,
        .ai_addr = &address->any,
        .ai_addrlen = v4 ? sizeof(address->v4) : sizeof(address->v6),
        .ai_next = *list,
    };
    *list = &address->info;
}

/* Knows literal addresses, "localhost" and no host at all, with a port that is a number. */
int __wrap_getaddrinfo(const char *host, const char *port, const struct addrinfo *hints,
                       struct addrinfo **out)
{
    const char *v4 = host, *v6 = host;
    if (host == NULL && (hints->ai_flags & AI_PASSIVE) != 0) {
        v4 = "0.0.0.0";
        v6 = "::";
    } else if (host == NULL || text_equal(host, "localhost")) {
        v4 = "127.0.0.1";
        v6 = "::1";
    }
    uint16_t number = (uint16_t)strtoul(port, NULL, 10);
    *out = NULL;
    prepend(out, AF_INET6, v6, number);
    prepend(out, AF_INET, v4, number);
    return *out != NULL ? 0 : EAI_NONAME;
}

void __wrap_freeaddrinfo(struct addrinfo *list)
{
    while (list != NULL) {
        struct addrinfo *next = list->ai_next;
        free(list);
        list = next;
    }
}
