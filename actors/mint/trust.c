/* The dashboard's keys. They are fetched again when they are stale, or a token names another. */
#include <fcntl.h>

#include "actors/mint/state.h"
#include "runtime/base/fd.h"
#include "runtime/base/text.h"
#include "runtime/web/web.h"

enum {
    JWKS_LIMIT = 1 << 20,
    FETCH_TIMEOUT_MS = 5000,
    FETCH_GAP_MS = 2000, /* At least, between two fetches of a URL. */
    FRESH_MS = 300 * 1000,
    WAITING_LIMIT = 256, /* Anybody can make up a token with an unknown key. */
};

bool mint_jwks_is_remote(const char *jwks)
{
    return text_starts_with(jwks, "http://") || text_starts_with(jwks, "https://");
}

static int read_keys(const struct buf *text, struct jwt_keys *keys, struct berth_error *err)
{
    AUTO(json_drop) json_t *jwks = json_parse(buf_text(text), text->length, err);
    return jwks != NULL ? jwt_keys_decode(jwks, keys, err) : -1;
}

static int read_file(const char *path, struct jwt_keys *keys, struct berth_error *err)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    AUTO(buf_free) struct buf text = {0};
    if (fd_read_file(AT_FDCWD, path, JWKS_LIMIT, &text) < 0)
        return berth_fail_errno(err, BERTH_REASON_BAD_REQUEST, "cannot read it");
    if (text_starts_with(buf_text(&text), byte_order_mark))
        buf_consume(&text, sizeof byte_order_mark - 1);
    return read_keys(&text, keys, err);
}

int mint_check_jwks_file(const char *path, struct berth_error *err)
{
    AUTO(jwt_keys_free) struct jwt_keys keys = {0};
    return read_file(path, &keys, err) < 0 ? berth_fail_context(err, "the JWKS %s", path) : 0;
}

static void schedule(struct mint *mint);

/* Takes what is in `keys`, unless the fetch failed. */
static void settle(struct mint *mint, struct jwt_keys *keys, const struct berth_error *cause)
{
    struct trust *trust = &mint->trust;
    AUTO(berth_error_clear) struct berth_error err = {0};
    if (cause->reason != NULL) {
        berth_fail(&err, BERTH_REASON_OVERLOADED, "the dashboard's keys (--jwks) cannot be had: %s",
                   cause->message);
        actor_log(mint->self, "%s", err.message);
    } else {
        jwt_keys_free(&trust->keys);
        trust->keys = *keys;
        *keys = (struct jwt_keys){0};
        if (mint_jwks_is_remote(mint->options->jwks))
            trust->fresh_until_ms = actor_now(mint->self) + FRESH_MS;
    }
    list_each(node, &trust->served) {
        struct mint_job *job = CONTAINER_OF(node, struct mint_job, node);
        if (err.reason != NULL)
            job_fail(job, &err);
        else
            job_decide(job);
    }
    trust->fetching = false;
    schedule(mint);
}

struct jwks_file {
    struct message head;
    const char *path;
    struct jwt_keys keys;
    struct berth_error err;
};

static void file_clear(struct message *message)
{
    struct jwks_file *file = (struct jwks_file *)message;
    jwt_keys_free(&file->keys);
    berth_error_clear(&file->err);
}

const struct message_type trust_file_type = {"mint.jwks", sizeof(struct jwks_file),
                                             .clear = file_clear};

static void load_file(void *job)
{
    struct jwks_file *file = job;
    read_file(file->path, &file->keys, &file->err);
}

void trust_on_file(struct actor *self, void *message)
{
    struct jwks_file *file = message;
    settle(actor_state(self), &file->keys, &file->err);
}

static void on_fetched(void *mint, struct http_response *response, const struct berth_error *cause)
{
    AUTO(jwt_keys_free) struct jwt_keys keys = {0};
    AUTO(berth_error_clear) struct berth_error err = {0};
    if (cause != NULL)
        berth_fail_copy(&err, cause);
    else if (response->status != 200)
        berth_fail(&err, BERTH_REASON_BAD_ANSWER, "it answered %d", response->status);
    else
        read_keys(&response->body, &keys, &err);
    settle(mint, &keys, &err);
}

static void fetch(struct actor *self, struct actor_timer *timer UNUSED)
{
    static const struct web_events events = {.done = on_fetched};
    struct mint *mint = actor_state(self);
    struct trust *trust = &mint->trust;
    trust->fetching = true;
    list_each(node, &trust->waiting)
        job_move(CONTAINER_OF(node, struct mint_job, node), &trust->served);

    if (!mint_jwks_is_remote(mint->options->jwks)) {
        struct jwks_file *file = message_new(&trust_file_type);
        file->path = mint->options->jwks;
        actor_work(self, load_file, file);
        return;
    }
    const struct web_request request = {
        .url = mint->options->jwks, .limit = JWKS_LIMIT, .timeout_ms = FETCH_TIMEOUT_MS};
    trust->tried_ms = actor_now(self);
    if (trust->web == NULL)
        trust->web = web_new(actor_loop(self));
    web_call_start(trust->web, &request, &events, mint);
}

static void schedule(struct mint *mint)
{
    struct trust *trust = &mint->trust;
    if (!trust->fetching && trust->waiting.count > 0)
        actor_timer_start(mint->self, &trust->timer, trust->tried_ms + FETCH_GAP_MS, fetch);
}

void trust_load(struct mint_job *job)
{
    struct mint *mint = job->mint;
    struct trust *trust = &mint->trust;
    if (actor_now(mint->self) < trust->fresh_until_ms &&
        jwt_keys_find(&trust->keys, job->jwt.key_id) != NULL) {
        job_decide(job);
    } else if (trust->waiting.count >= WAITING_LIMIT) {
        job_fail(job, &(struct berth_error){BERTH_REASON_OVERLOADED,
                                            "too many tokens await the dashboard's keys"});
    } else {
        job_move(job, &trust->waiting);
        schedule(mint);
    }
}
