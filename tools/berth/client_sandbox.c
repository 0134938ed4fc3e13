/* The sandbox routes of client.h. */
#include "actors/service/files.h"
#include "tools/berth/client.h"
#include "tools/berth/interrupts.h"
#include "tools/berth/output.h"

enum {
    /* How often a waiting acquire looks at its place in the queue, and for an interrupt. */
    ACQUIRE_ROUND_MS = 500
};

int client_list(const struct client *client, const struct sandbox_key *key,
                struct sandbox_listing *out, struct berth_error *err)
{
    AUTO(mem_free) char *path = sandbox_listing_path(key->namespace, key->runtime);
    AUTO(json_drop) json_t *answer = NULL;
    if (client_call(client, "GET", path, NULL, &answer, err) < 0)
        return -1;
    return sandbox_listing_decode(answer, out, err);
}

static void show_wait(const struct claim_grant *grant)
{
    if (grant->position > 0)
        output_progress("waiting for a free slot: number %lld in the queue",
                        (long long)grant->position);
    else
        output_progress("waiting for the sandbox to start");
}

int client_acquire(const struct client *client, const struct sandbox_key *key,
                   const struct overrides *overrides, struct claim_grant *out,
                   struct berth_error *err)
{
    for (int64_t shown_position = -1;;) {
        AUTO(json_drop) json_t *answer = NULL;
        json_t *request = acquire_request_encode(key, overrides, ACQUIRE_ROUND_MS);
        if (client_call(client, "POST", "/v1/sandboxes/acquire", request, &answer, err) < 0 ||
            claim_grant_decode(answer, out, err) < 0)
            return -1;
        if (out->phase == CLAIM_BOUND)
            return 0;
        if (interrupts_pending())
            return berth_fail(err, "Interrupted", "interrupted while waiting for the sandbox");

        if (out->position != shown_position)
            show_wait(out);
        shown_position = out->position;
        claim_grant_free(out);
        *out = (struct claim_grant){0};
    }
}

int client_renew(const struct client *client, const struct sandbox_key *key,
                 struct berth_error *err)
{
    AUTO(json_drop) json_t *request = sandbox_key_encode(key);
    return client_send(client, "POST", "/v1/sandboxes/renew", request, NULL, err);
}

static int sync_back(const struct client *client, const char *path, const struct sandbox_key *key,
                     struct sync_report *out, struct berth_error *err)
{
    AUTO(json_drop) json_t *answer = NULL;
    if (client_call(client, "POST", path, sandbox_key_encode(key), &answer, err) < 0 ||
        sync_report_decode(answer, out, err) < 0)
        return -1;
    if (out->synced_to != NULL && client->state_dir != NULL) {
        AUTO(mem_free) char *relative = out->synced_to;
        out->synced_to = mem_format("%s/" SERVICE_CONTENT "/%s", client->state_dir, relative);
    }
    return 0;
}

int client_promote(const struct client *client, const struct sandbox_key *key,
                   struct sync_report *out, struct berth_error *err)
{
    return sync_back(client, "/v1/sandboxes/promote", key, out, err);
}

int client_release(const struct client *client, const struct sandbox_key *key,
                   struct sync_report *out, struct berth_error *err)
{
    return sync_back(client, "/v1/sandboxes/release", key, out, err);
}

void client_note_skipped(const struct sync_report *report)
{
    for (size_t i = 0; i < report->skipped.count; i++)
        output_note("skipped %s", report->skipped.items[i]);
    if (report->skipped_count > report->skipped.count)
        output_note("skipped %zu more", report->skipped_count - report->skipped.count);
}
