#include "runtime/http/client_pool.h"

#include <stdlib.h>

enum {
    MOST_SPARES = 32,
    /* Common servers close an idle connection after 5 s. A request that met that close would be
     * lost, since none is sent twice. */
    SPARE_LIFE_MS = 4000,
};

struct spare {
    struct list_node node;
    struct http_client *client;
    struct stream *stream;
    uint64_t since_ms;
};

static struct spare *spare_at(struct list_node *node)
{
    return CONTAINER_OF(node, struct spare, node);
}

static struct stream *spare_unwrap(struct spare *spare)
{
    struct stream *stream = spare->stream;
    list_remove(&spare->client->spares, &spare->node);
    free(spare);
    return stream;
}

static void spare_close(void *spare)
{
    stream_close(spare_unwrap(spare));
}

static void on_spare_data(void *spare, const char *bytes UNUSED, size_t length UNUSED)
{
    spare_close(spare);
}

static void on_spare_failed(void *spare, const struct berth_error *err UNUSED)
{
    spare_close(spare);
}

static const struct stream_events spare_events = {
    .data = on_spare_data,
    .end = spare_close,
    .failed = on_spare_failed,
};

struct stream *client_take_spare(struct http_client *client)
{
    list_each(node, &client->spares)
        if (uv_now(client->loop) - spare_at(node)->since_ms > SPARE_LIFE_MS)
            spare_close(spare_at(node));
    return client->spares.last != NULL ? spare_unwrap(spare_at(client->spares.last)) : NULL;
}

void client_keep_spare(struct http_client *client, struct stream *stream)
{
    if (client->spares.count == MOST_SPARES)
        spare_close(spare_at(client->spares.first));
    struct spare *spare = mem_zalloc(sizeof *spare);
    *spare = (struct spare){.client = client, .stream = stream, .since_ms = uv_now(client->loop)};
    list_append(&client->spares, &spare->node);
    stream_start(stream, &spare_events, spare);
}

struct http_client *http_client_new(uv_loop_t *loop, const struct endpoint *endpoint,
                                    const struct tls *tls)
{
    struct http_client *client = mem_zalloc(sizeof *client);
    *client = (struct http_client){
        .loop = loop,
        .endpoint = endpoint_copy(endpoint),
        .tls = tls,
        .host = endpoint->host != NULL ? endpoint_format(endpoint) : mem_strdup("localhost"),
    };
    return client;
}

void http_client_close(struct http_client *client)
{
    if (client == NULL)
        return;
    client_cancel_calls(client);
    list_each(node, &client->spares)
        spare_close(spare_at(node));
    endpoint_free(&client->endpoint);
    free(client->host);
    free(client);
}
