#include "actors/session/upstream/exchange.h"

#include <stdlib.h>

#include "proto/limits.h"

struct exchange {
    struct http_call *call; /* NULL once it is over. */
    struct sse_parser parser;
    const struct exchange_events *events; /* NULL once it is closed. */
    void *user;
    bool parsing; /* on_data is running, so it is for on_data to free this. */
};

static void hang_up(struct exchange *exchange)
{
    if (exchange->call != NULL)
        http_call_cancel(mem_take(&exchange->call));
}

static void exchange_free(struct exchange *exchange)
{
    sse_parser_free(&exchange->parser);
    free(exchange);
}

static void on_head(void *user, const struct http_response *response)
{
    struct exchange *exchange = user;
    if (response->status != 200 ||
        !http_header_has(response->headers, "Content-Type", SSE_CONTENT_TYPE))
        http_call_gather(exchange->call, LIMIT_MCP_MESSAGE);
    if (exchange->events->head != NULL)
        exchange->events->head(exchange->user, response);
}

static void on_data(void *user, const char *bytes, size_t length)
{
    struct exchange *exchange = user;
    AUTO(berth_error_clear) struct berth_error err = {0};
    struct sse_event event;

    exchange->parsing = true;
    while (exchange->events != NULL &&
           sse_parse(&exchange->parser, &bytes, &length, &event, &err) > 0)
        exchange->events->event(exchange->user, &event);
    exchange->parsing = false;

    if (exchange->events == NULL) {
        exchange_free(exchange);
    } else if (err.reason != NULL) {
        hang_up(exchange);
        exchange->events->done(exchange->user, NULL, &err);
    }
}

static void on_done(void *user, struct http_response *response, const struct berth_error *err)
{
    struct exchange *exchange = user;
    exchange->call = NULL;
    exchange->events->done(exchange->user, response, err);
}

struct exchange *exchange_start(struct http_client *client, const struct http_call_options *options,
                                const struct exchange_events *events, void *user)
{
    static const struct http_call_events call_events = {
        .head = on_head,
        .data = on_data,
        .done = on_done,
    };
    struct exchange *exchange = mem_zalloc(sizeof *exchange);
    *exchange = (struct exchange){
        .parser = {.limit = LIMIT_MCP_MESSAGE},
        .events = events,
        .user = user,
    };
    exchange->call = http_call_start(client, options, &call_events, exchange);
    return exchange;
}

void exchange_close(struct exchange **slot)
{
    struct exchange *exchange = mem_take(slot);
    if (exchange == NULL)
        return;
    hang_up(exchange);
    exchange->events = NULL;
    if (!exchange->parsing)
        exchange_free(exchange);
}
