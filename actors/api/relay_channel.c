/* The relay to a sandbox's first process: an upgrade, and then raw bytes. */
#include "actors/api/relay.h"

#include <strings.h>

#include "proto/channel/channel.h"

static void on_dialled(void *user, struct stream *sandbox, const struct berth_error *err)
{
    struct api_request *request = user;
    request->relay->dial = NULL;
    if (sandbox == NULL) {
        relay_fail(request, err);
        return;
    }
    relay_splice(request->relay, http_upgrade(mem_take(&request->http)), sandbox);
}

static void connect_channel(struct api_request *request, const struct endpoint *endpoint)
{
    uv_loop_t *loop = actor_loop(request->api->self);
    request->relay->dial = dial_start(loop, endpoint, NULL, on_dialled, request);
}

void handle_channel(struct api_request *request)
{
    const char *protocol = request->http->upgrade;
    if (protocol != NULL && strcasecmp(protocol, CHANNEL_PROTOCOL) == 0)
        relay_open(request, NULL, true, connect_channel);
    else
        request_refuse(request, BERTH_REASON_BAD_REQUEST,
                       "send \"Connection: Upgrade\" and \"Upgrade: " CHANNEL_PROTOCOL "\"");
}
