/* A blocking call is an ordinary one, on a loop of its own. */
#include "runtime/http/client.h"

struct fetch {
    struct http_client *client;
    struct http_response *out;
    struct berth_error *err;
    int result;
};

static void on_done(void *user, struct http_response *response, const struct berth_error *err)
{
    struct fetch *fetch = user;
    if (response != NULL) {
        *fetch->out = *response;
        *response = (struct http_response){0};
    } else {
        fetch->result = berth_fail_copy(fetch->err, err);
    }
    http_client_close(fetch->client);
}

int http_fetch(const struct endpoint *endpoint, const struct tls *tls,
               const struct http_call_options *options, struct http_response *out,
               struct berth_error *err)
{
    static const struct http_call_events events = {.done = on_done};
    *out = (struct http_response){0};
    uv_loop_t loop;
    int status = uv_loop_init(&loop);
    if (status < 0)
        return berth_fail(err, BERTH_REASON_INTERNAL, "start an event loop: %s",
                          uv_strerror(status));

    struct fetch fetch = {.client = http_client_new(&loop, endpoint, tls), .out = out, .err = err};
    http_call_start(fetch.client, options, &events, &fetch);
    uv_run(&loop, UV_RUN_DEFAULT);
    uv_loop_close(&loop);
    return fetch.result;
}
