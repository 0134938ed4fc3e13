#include "actors/api/tokens.h"

#include "actors/store/store.h"
#include "runtime/base/wall_clock.h"

enum {
    GATHER_MS = 50, /* Lets a burst of changes share one sweep. */
    RETRY_MS = 1000,
    LONGEST_GAP_MS = 60000, /* The wall clock may jump meanwhile. */
};

static void sweep_within(struct api *api, int64_t delay_ms);

static void end_requests_without(struct api *api, const struct map *live)
{
    list_each(node, &api->requests) {
        struct api_request *request = CONTAINER_OF(node, struct api_request, node);
        if (request->token != NULL && map_get(live, request->token->name) == NULL)
            request_refuse(request, BERTH_REASON_UNAUTHENTICATED,
                           "the token expired or was revoked while this request was open");
    }
}

/* The store answers in order, so no request holds a token that is newer than this list. */
static void on_tokens(struct actor *self, void *context UNUSED, void *reply,
                      const struct berth_error *err)
{
    struct api *api = actor_state(self);
    if (err != NULL) {
        sweep_within(api, RETRY_MS);
        return;
    }
    const struct store_objects *tokens = reply;
    AUTO(map_free) struct map live = {0};
    void *deletions = NULL;
    int64_t now_ms = wall_clock_ms();
    for (size_t i = 0; i < tokens->count; i++) {
        const struct object *token = tokens->items[i];
        int64_t left_ms = token_decode(token).expires_ms - now_ms;
        sweep_within(api, left_ms > 0 ? left_ms : LONGEST_GAP_MS);
        if (left_ms > 0)
            map_put(&live, token->name, (void *)token);
        else
            deletions = store_write_add(deletions != NULL ? deletions : store_write(), STORE_DELETE,
                                        object_skeleton(KIND_TOKEN, NULL, token->name));
    }
    if (deletions != NULL)
        actor_send(self, api->options->store, deletions);
    end_requests_without(api, &live);
}

static void sweep(struct actor *self, struct actor_timer *timer UNUSED)
{
    const struct api *api = actor_state(self);
    actor_ask(self, api->options->store, store_read(KIND_TOKEN, NULL, NULL, NULL), STORE_TIMEOUT_MS,
              on_tokens, NULL);
}

static void sweep_within(struct api *api, int64_t delay_ms)
{
    struct actor_timer *timer = &api->token_timer;
    int64_t gap_ms = delay_ms < LONGEST_GAP_MS ? delay_ms : LONGEST_GAP_MS;
    int64_t due_ms = actor_now(api->self) + gap_ms + GATHER_MS;
    if (timer->owner == NULL || due_ms < timer->due_ms)
        actor_timer_start(api->self, timer, due_ms, sweep);
}

void tokens_on_event(struct actor *self, void *message)
{
    const struct store_event *event = message;
    bool added = event->object != NULL && !event->deleted;
    sweep_within(actor_state(self),
                 added ? token_decode(event->object).expires_ms - wall_clock_ms() : 0);
}

void tokens_start(struct api *api)
{
    actor_send(api->self, api->options->store, store_watch(KIND_TOKEN, actor_self(api->self)));
    sweep(api->self, NULL);
}
