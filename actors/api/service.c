/* The routes about the service itself. */
#include "actors/api/request.h"

#include <string.h>

static void answer_text(struct api_request *request, const char *type, const char *text)
{
    http_respond(request->http, 200, type, text, strlen(text));
    request_end(request);
}

void handle_health(struct api_request *request)
{
    answer_text(request, "text/plain", "ok\n");
}

void handle_ready(struct api_request *request)
{
    if (request->api->drain.deadline_ms != 0)
        request_refuse(request, BERTH_REASON_OVERLOADED, "this replica is stopping");
    else if (request->api->cut_off)
        request_refuse(request, BERTH_REASON_OVERLOADED, "no reconciler can be reached");
    else if (request->api->settled)
        handle_health(request);
    else
        request_refuse(request, BERTH_REASON_OVERLOADED, "the service is still starting");
}

/* `census` is NULL without a reconciler. */
static void answer_metrics(struct api_request *request, void *census)
{
    AUTO(buf_free) struct buf text = {0};
    metrics_write(&request->api->metrics, census, actor_system_of(request->api->self), &text);
    answer_text(request, "text/plain; version=0.0.4; charset=utf-8", buf_text(&text));
}

void handle_metrics(struct api_request *request)
{
    const struct api *api = request->api;
    if (api->cut_off)
        answer_metrics(request, NULL);
    else
        request_ask(request, api->options->reconciler, message_new(&census_take_type),
                    answer_metrics);
}

void handle_stop(struct api_request *request)
{
    struct actor_system *system = actor_system_of(request->api->self);
    if (request->api->options->hosted) {
        request_refuse(request, BERTH_REASON_FORBIDDEN,
                       "this service is a part of another program; end that program to stop it");
        return;
    }
    request_answer(request, 202, NULL);
    actor_system_quit(system, 0);
}
