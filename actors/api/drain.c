#include "actors/api/drain.h"

#include "actors/api/request.h"

enum {
    CHECK_MS = 20
};

const struct message_type api_drain_type = {"api.drain", .size = sizeof(struct message)};

static void check(struct actor *self, struct actor_timer *timer)
{
    struct api *api = actor_state(self);
    if (api->requests.count > 0 && actor_now(self) < api->drain.deadline_ms) {
        actor_timer_start(self, timer, actor_now(self) + CHECK_MS, check);
        return;
    }
    list_each(node, &api->requests)
        request_refuse(CONTAINER_OF(node, struct api_request, node), BERTH_REASON_OVERLOADED,
                       "this replica is stopping; ask again");
    actor_reply(self, api->drain.asker, NULL);
}

void drain_begin(struct actor *self, void *message)
{
    struct api *api = actor_state(self);
    api->drain.asker = ((struct message *)message)->reply_to;
    api->drain.deadline_ms = actor_now(self) + API_DRAIN_MS;
    list_each(node, &api->requests)
        sandbox_call_hurry(self, CONTAINER_OF(node, struct api_request, node)->call);
    check(self, &api->drain.timer);
}
