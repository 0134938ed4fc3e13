#include "tools/codegen/init/request.h"

#include <stdlib.h>

#include "proto/channel/inbox.h"
#include "runtime/io/listener.h"
#include "runtime/io/splice.h"
#include "tools/codegen/init/port.h"

struct request {
    struct jobs *jobs;
    struct stream *caller; /* NULL once it is handed on. */
    struct channel_inbox inbox;
    bool refused;
};

static void request_free(struct request *request)
{
    stream_close(request->caller);
    channel_inbox_free(&request->inbox);
    free(request);
}

/* The caller closes first: closing on bytes that are still unread could cost it the answer. */
static void refuse(struct request *request, const struct berth_error *err)
{
    request->refused = true;
    caller_send(request->caller, &(struct channel_frame){CHANNEL_REFUSED, .refusal = *err});
    stream_end(request->caller);
    stream_resume(request->caller);
}

static void on_connected(void *user, struct stream *inside, const struct berth_error *err)
{
    struct request *request = user;
    if (inside == NULL) {
        refuse(request, err);
        return;
    }
    caller_send(request->caller, &(struct channel_frame){.type = CHANNEL_ACCEPTED});
    splice_start(mem_take(&request->caller), inside, NULL, NULL);
    request_free(request);
}

static int hand_on(struct request *request, const struct channel_frame *frame,
                   struct berth_error *err)
{
    size_t length;
    const char *rest = channel_inbox_rest(&request->inbox, &length);
    stream_pause(request->caller);
    stream_unread(request->caller, rest, length);

    if (frame->type == CHANNEL_CONNECT) {
        port_connect(request->jobs->loop, (uint16_t)frame->number, on_connected, request);
        return 0;
    }
    if (frame->type != CHANNEL_RUN)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "the channel expects a request first");
    if (job_start(request->jobs, request->caller, &frame->run, err) < 0)
        return -1;
    request->caller = NULL;
    request_free(request);
    return 0;
}

static void on_data(void *user, const char *bytes, size_t length)
{
    struct request *request = user;
    if (request->refused)
        return;
    channel_inbox_add(&request->inbox, bytes, length);

    AUTO(channel_frame_free) struct channel_frame frame = {0};
    AUTO(berth_error_clear) struct berth_error err = {0};
    int taken = channel_inbox_take(&request->inbox, &frame, &err);
    if (taken < 0 || (taken > 0 && hand_on(request, &frame, &err) < 0))
        refuse(request, &err);
}

static void on_end(void *user)
{
    request_free(user);
}

static void on_failed(void *user, UNUSED const struct berth_error *err)
{
    request_free(user);
}

static void on_accepted(void *user, int fd)
{
    static const struct stream_events events = {
        .data = on_data, .end = on_end, .failed = on_failed};
    struct jobs *jobs = user;
    struct stream *caller = stream_open(jobs->loop, fd);
    if (caller == NULL)
        return;
    struct request *request = mem_zalloc(sizeof *request);
    *request = (struct request){jobs, caller, .inbox = {.sender = CHANNEL_FROM_CALLER}};
    stream_start(caller, &events, request);
}

int requests_serve(int fd, struct jobs *jobs, struct berth_error *err)
{
    if (listener_start(jobs->loop, fd, on_accepted, jobs) == NULL)
        return berth_fail(err, BERTH_REASON_INTERNAL, "cannot listen on the channel");
    return 0;
}
