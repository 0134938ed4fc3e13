/* A session's state, which its parts share. */
#pragma once

#include "actors/session/session.h"
#include "proto/api/listing.h"
#include "runtime/base/map.h"

enum session_phase {
    SESSION_OPEN,
    SESSION_SETTLING, /* Waits for the calls to the service that are still under way. */
    SESSION_RELEASING,
};

struct session {
    struct actor *self;
    const struct session_settings *settings;
    const char *name;
    bool made_up;

    enum session_phase phase;
    struct service service;
    struct lease *leases; /* One for each of settings->sandboxes. */
    char *delegation;     /* As last declared, */
    json_t *claims;       /* with what the dashboard said of the user; or NULL. */
    struct list declarings;
    struct list jobs;
    struct list surveys;
    uint64_t last_lookup; /* Numbers its looks into the cache of tools. */
    struct map notes;     /* Those that the user has had. */

    struct reply_to ender;
    struct berth_error release_failure;
};

/* Asks what the runtime's registry declares. */
struct service_call *session_ask_listing(struct session *session, service_done *done, void *user);
void session_acquire_eager(struct session *session);
/* Tells the user, once. */
void session_note(struct session *session, const char *format, ...) PRINTF(2, 3);
/* Where a path under the content root is, as nearly as is known. The caller frees the result. */
char *session_locate(const struct session *session, const char *path);
