/* How a command reaches the service: over api.sock in the state directory, or at $BERTH_URL. */
#pragma once

#include "proto/api/listing.h"
#include "proto/api/sandbox.h"

enum {
    CLIENT_TIMEOUT_MS = 30 * 1000 /* For an answer that needs no long work. */
};

struct client {
    char *address;    /* unix:PATH, or an http or https URL with no slash at its end. */
    char *state_dir;  /* Absolute; NULL for a remote service. */
    char *token;      /* For a remote service, or NULL. */
    char *token_file; /* Where that came from, and a newer one may; or NULL. */
    char *ca_file;    /* For a remote service, or NULL for the system's authorities. */
    const char *url_name, *ca_name; /* Of those two settings, for a remote service. */
};

/* What finds a remote service. */
struct client_settings {
    struct client_setting {
        const char *name;  /* A literal: the variable or flag, for errors to name. */
        const char *value; /* NULL if it was not given. */
    } url, token, token_file, ca_file;
};

/* Fills a zeroed client from the environment, and starts the local service if none runs. The
 * caller closes it whether or not this succeeds. */
int client_open(struct client *client, struct berth_error *err);
/* The same, but it starts nothing. */
int client_locate(struct client *client, struct berth_error *err);
/* Its two halves, for a program that also has flags. The second needs a URL. */
struct client_settings client_environment(void);
int client_locate_remote(struct client *client, const struct client_settings *settings,
                         struct berth_error *err);
/* Starts the local service again if it has gone; does nothing for a remote one. Blocks until it
 * is ready, on any thread. */
int client_ensure_service(const struct client *client, struct berth_error *err);
void client_close(struct client *client);

/* Sends one request, and blocks. Takes `body`, which may be NULL. `path` begins with a slash, and
 * is already escaped. A success leaves a new reference in *answer, if that is asked for. A refusal
 * keeps the service's reason and message. */
int client_call(const struct client *client, const char *method, const char *path, json_t *body,
                json_t **answer, struct berth_error *err);
/* The same, but it borrows `body`, and does not start a local service that has gone. */
int client_send(const struct client *client, const char *method, const char *path,
                const json_t *body, json_t **answer, struct berth_error *err);
/* Says that the local service let a timeout pass, and what to do. */
int client_fail_stuck(const char *state_dir, struct berth_error *err);

/* The sandbox routes. Each fills a zeroed struct that the caller frees. */

/* What the runtime of `key` may ask for. */
int client_list(const struct client *client, const struct sandbox_key *key,
                struct sandbox_listing *out, struct berth_error *err);
/* Waits for as long as it takes until the claim is Bound, and shows its place in the queue as
 * progress. A held interrupt ends the wait, with no request in flight. `overrides` may be NULL. */
int client_acquire(const struct client *client, const struct sandbox_key *key,
                   const struct overrides *overrides, struct claim_grant *out,
                   struct berth_error *err);
int client_renew(const struct client *client, const struct sandbox_key *key,
                 struct berth_error *err);
/* In these two reports, `synced_to` is an absolute path if the service is local. */
int client_promote(const struct client *client, const struct sandbox_key *key,
                   struct sync_report *out, struct berth_error *err);
int client_release(const struct client *client, const struct sandbox_key *key,
                   struct sync_report *out, struct berth_error *err);
/* Says on stderr what a sync left out. */
void client_note_skipped(const struct sync_report *report);
