/* squid and nginx, each in one process on loopback, with no log and no cache. */
#pragma once

#include <sys/types.h>

#include "bench/report.h"

struct rival {
    pid_t pid; /* 0 if it is left out. */
    char *address;
};

/* A proxy for tunnels to loopback. */
struct rival rival_start_squid(struct report *report);
/* Stands in for the origin: it ends TLS, adds the credential, and goes on with TLS. */
struct rival rival_start_nginx(struct report *report, const char *origin);
void rival_stop(struct rival *rival);
