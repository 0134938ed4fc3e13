/* GET /v1/hosts/connect: checks a host's token, and passes its tunnel on to its actor. */
#include "actors/api/relay.h"
#include "actors/store/store.h"
#include "proto/omnia.h"
#include "proto/resource/host.h"
#include "proto/tunnel/frame.h"
#include "runtime/base/text.h"
#include "runtime/http/websocket/accept.h"

/* If the actor is not listening yet, the host finds its tunnel closed, and dials again. */
static void pass_on(struct api_request *request, const char *path)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    struct stream *host = websocket_accept(request->http, &err);
    if (host == NULL) {
        request_fail(request, &err);
        return;
    }
    request->http = NULL;
    int fd = socket_try_unix(path, NULL);
    struct stream *actor = fd >= 0 ? stream_open(actor_loop(request->api->self), fd) : NULL;
    if (actor == NULL) {
        stream_close(host);
        request_end(request);
        return;
    }
    relay_splice(relay_new(request), host, actor);
}

static void refuse(struct api_request *request)
{
    request_refuse(request, BERTH_REASON_UNAUTHENTICATED,
                   OMNIGENT_HEADER_TOKEN " must hold the token of a host's current sandbox");
}

static void on_hosts(struct api_request *request, void *reply)
{
    const struct store_objects *found = reply;
    const struct http_header *headers = request->http->headers;
    const char *version = http_header_get(headers, TUNNEL_VERSION_HEADER);
    AUTO(mem_free)
    char *digest = host_token_digest(http_header_get(headers, OMNIGENT_HEADER_TOKEN));
    for (size_t i = 0; i < found->count; i++) {
        AUTO(host_record_free) struct host_record record = {0};
        host_record_decode(found->items[i], &record);
        if (!host_record_admits(&record, digest, actor_now(request->api->self)))
            continue;
        if (version == NULL || text_equal(version, TUNNEL_VERSION))
            pass_on(request, record.address);
        else
            request_refuse(request, BERTH_REASON_BAD_REQUEST,
                           "this service speaks version " TUNNEL_VERSION " of the tunnel");
        return;
    }
    refuse(request);
}

/* A cluster has no hosts, and so takes nobody's word for one. */
void handle_host_connect(struct api_request *request)
{
    if (http_header_get(request->http->headers, OMNIGENT_HEADER_TOKEN) == NULL ||
        request_is_in_cluster(request))
        refuse(request);
    else
        request_store(request, store_read(KIND_HOST, NULL, NULL, NULL), on_hosts);
}
