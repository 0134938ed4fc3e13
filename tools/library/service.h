/* A service inside a program. */
#pragma once

#include <stdatomic.h>

#include "actors/service/service.h"
#include "tools/library/internal.h"

enum hosting_stage {
    HOSTING_OPENING,
    HOSTING_OPEN,
    HOSTING_CLOSING
};

/* One of the program's launchers, and the one that stands for it among the service's. */
struct adapter {
    struct launcher inner;
    struct berth_launcher given; /* Its name is `name`. */
    char *name;
    struct berth_service *service;
};

/* See sandbox.h. */
struct warden {
    _Atomic uint64_t address; /* 0 until the launchers have recovered. */
    /* Held to report on a sandbox. A report may let the service close, which must not free the
     * system while the reporter is still waking its thread. */
    pthread_mutex_t reporting;

    /* Its own. */
    struct list sandboxes;
    size_t launched;        /* Those that the program has been given. */
    struct reply_to closer; /* Waits until there are none. */
};

struct berth_service {
    struct service *inner;
    struct berth_system system;
    struct berth_service_options options; /* Only its callbacks and context outlast the opening. */
    char *state_dir, *program_dir;
    _Atomic enum hosting_stage stage;
    struct actor_ref desk;

    struct adapter *adapters;
    size_t adapter_count;
    struct fleet *fleet; /* Has the list of every launcher. */
    struct warden warden;
};

/* calls.c: the actor that makes the program's calls. Ending it completes them as Gone. */
struct actor_ref desk_spawn(struct actor_system *system);

/* adapter.c */
/* Reads the options' launchers, and makes the fleet. */
int adapters_make(struct berth_service *service, struct berth_error *err);
void adapters_free(struct berth_service *service);
