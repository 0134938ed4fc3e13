/* A whole service in one call: what `berth serve` runs, for any program to run with launchers of
 * its own. Every function here blocks, so none is for an actor's thread.
 *
 *     struct service *service = service_start(&options, &err);
 *     int status = actor_system_wait(service_system(service));
 *     service_stop(service);
 *
 * The program ignores SIGPIPE, and decides what other signals do. */
#pragma once

#include "actors/reconciler/plane.h"
#include "actors/service/join.h"
#include "proto/egress/settings.h"
#include "runtime/actor/system.h"
#include "runtime/base/endpoint.h"
#include "runtime/io/tls.h"

struct service_options {
    /* Its state directory exists already. What these two point to must outlast the service. */
    struct launcher_env env;
    const struct launcher *const *launchers; /* Ends in NULL. The first is the default. */
    struct ranking ranking;
    bool hosted; /* It is a part of another program, so no caller of the API may stop it. */

    /* Those of this process; 0 means all. Beside the reconciler, the proxy is a child process, run
     * from SERVICE_PROGRAM in `env.program_dir`. */
    unsigned roles;
    struct join join;

    const struct endpoint *listen; /* A TCP address to serve too, or NULL. */
    const struct tls *tls;         /* For that address, or NULL. It must outlast the service. */
    const char *jwks;              /* As in mint_options. */
    struct egress_settings egress; /* What it points to must outlast the service. */
    bool reads_environment;        /* Connections may name this process's variables. */
    const json_t *resources; /* An array of admitted ones to apply before any request, or NULL. */
    struct actor_system_options system;
    /* The state directory stays locked until the process ends, which `berth stop` then waits for.
     */
    bool lock_until_exit;
};

struct service;

/* Returns once its roles run; those that join a reconciler need not have found it yet. Refuses as
 * Conflict if one of them runs already in that state directory. */
struct service *service_start(const struct service_options *options, struct berth_error *err);
/* Ends its sandboxes, removes its sockets and frees it. Claims and their files stay, for the next
 * service to carry on with. NULL is fine. */
void service_stop(struct service *service);

struct actor_system *service_system(const struct service *service);
/* The URL of its TCP address, with the real port; or NULL. */
const char *service_url(const struct service *service);
/* Where its roles meet the others, with the real port. */
const char *service_join_url(const struct service *service);
/* Whether other machines can reach it without TLS. */
bool service_is_exposed(const struct service *service);
