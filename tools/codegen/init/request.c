#include "tools/codegen/init/request.h"

#include <stdlib.h>

#include "proto/channel/inbox.h"
#include "runtime/io/listener.h"
#include "runtime/io/splice.h"
#include "tools/codegen/init/file.h"
#include "tools/codegen/init/port.h"

struct desk {
    struct jobs *jobs;
    int proxy_fd;
    uint16_t guest_port;
    struct strlist files; /* Those that were delivered. */
};

struct request {
    struct desk *desk;
    int fd;                /* The caller's. */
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
    if (request->desk->guest_port == 0)
        caller_send(request->caller, &(struct channel_frame){.type = CHANNEL_ACCEPTED});
    splice_start(mem_take(&request->caller), inside, NULL, NULL);
    request_free(request);
}

static int hand_over_listener(struct request *request, struct berth_error *err)
{
    if (request->desk->proxy_fd < 0)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "this sandbox has no socket for a proxy");
    AUTO(buf_free) struct buf accepted = {0};
    channel_encode(&accepted, &(struct channel_frame){.type = CHANNEL_ACCEPTED});
    socket_send_fd(request->fd, accepted.data, accepted.length, request->desk->proxy_fd);
    request_free(request);
    return 0;
}

static int take_file(struct request *request, const struct channel_frame *frame,
                     struct berth_error *err)
{
    if (file_deliver(frame, &request->desk->files, err) < 0)
        return -1;
    caller_send(request->caller, &(struct channel_frame){.type = CHANNEL_ACCEPTED});
    request_free(request);
    return 0;
}

static int hand_on(struct request *request, const struct channel_frame *frame,
                   struct berth_error *err)
{
    size_t length;
    const char *rest = channel_inbox_rest(&request->inbox, &length);
    stream_pause(request->caller);
    uint16_t guest_port = frame->type != CHANNEL_LISTENER ? request->desk->guest_port : 0;
    AUTO(buf_free) struct buf unread = {0};
    if (guest_port != 0)
        channel_encode(&unread, frame);
    buf_add(&unread, rest, length);
    stream_unread(request->caller, buf_text(&unread), unread.length);

    if (guest_port != 0 || frame->type == CHANNEL_CONNECT) {
        uint16_t port = guest_port != 0 ? guest_port : (uint16_t)frame->number;
        port_connect(request->desk->jobs->loop, port, on_connected, request);
        return 0;
    }
    if (frame->type == CHANNEL_LISTENER)
        return hand_over_listener(request, err);
    if (frame->type == CHANNEL_FILE)
        return take_file(request, frame, err);
    if (frame->type != CHANNEL_RUN)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "the channel expects a request first");
    if (job_start(request->desk->jobs, request->caller, &frame->run, err) < 0)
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
    struct desk *desk = user;
    struct stream *caller = stream_open(desk->jobs->loop, fd);
    if (caller == NULL)
        return;
    struct request *request = mem_zalloc(sizeof *request);
    *request = (struct request){desk, fd, caller, .inbox = {.sender = CHANNEL_FROM_CALLER}};
    stream_start(caller, &events, request);
}

int requests_serve(int fd, struct jobs *jobs, int proxy_fd, uint16_t guest_port,
                   struct berth_error *err)
{
    struct desk *desk = mem_zalloc(sizeof *desk);
    *desk = (struct desk){.jobs = jobs, .proxy_fd = proxy_fd, .guest_port = guest_port};
    if (listener_start(jobs->loop, fd, on_accepted, desk) != NULL)
        return 0;
    free(desk);
    return berth_fail(err, BERTH_REASON_INTERNAL, "cannot listen on the channel");
}
