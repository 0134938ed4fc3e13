#include "actors/egress/upload.h"

#include <stdlib.h>

#include "proto/channel/inbox.h"
#include "runtime/base/text.h"
#include "runtime/io/dial.h"

struct upload {
    struct buf request;
    struct dial *dial;
    struct stream *stream;
    struct channel_inbox inbox;
    upload_done *done;
    void *user;
};

static void on_failed(void *user, const struct berth_error *err)
{
    const struct upload *upload = user;
    upload->done(upload->user, err);
}

static void on_end(void *user)
{
    on_failed(user, &(struct berth_error){BERTH_REASON_GONE, "the sandbox hung up"});
}

static void on_data(void *user, const char *bytes, size_t length)
{
    struct upload *upload = user;
    channel_inbox_add(&upload->inbox, bytes, length);
    AUTO(channel_frame_free) struct channel_frame frame = {0};
    AUTO(berth_error_clear) struct berth_error err = {0};
    int taken = channel_inbox_take(&upload->inbox, &frame, &err);
    if (taken == 0)
        return;
    if (taken > 0 && frame.type != CHANNEL_ACCEPTED) {
        const char *said = frame.refusal.message;
        AUTO(mem_free)
        char *why = text_printable(said != NULL ? said : "it is refused", TEXT_ONE_LINE);
        berth_fail(&err, BERTH_REASON_BAD_REQUEST, "%s", why);
    }
    upload->done(upload->user, err.reason != NULL ? &err : NULL);
}

static void on_dialled(void *user, struct stream *stream, const struct berth_error *err)
{
    static const struct stream_events events = {
        .data = on_data, .end = on_end, .failed = on_failed};
    struct upload *upload = user;
    upload->dial = NULL;
    upload->stream = stream;
    if (stream == NULL) {
        on_failed(upload, err);
        return;
    }
    stream_start(stream, &events, upload);
    stream_write(stream, upload->request.data, upload->request.length);
}

struct upload *upload_start(uv_loop_t *loop, const char *channel, const char *path,
                            const struct buf *content, upload_done *done, void *user,
                            struct berth_error *err)
{
    AUTO(endpoint_free) struct endpoint endpoint = {0};
    if (endpoint_parse(channel, &endpoint, err) < 0)
        return NULL;
    struct upload *upload = mem_zalloc(sizeof *upload);
    *upload =
        (struct upload){.inbox = {.sender = CHANNEL_FROM_SANDBOX}, .done = done, .user = user};
    channel_encode(&upload->request, &(struct channel_frame){CHANNEL_FILE, buf_text(content),
                                                             content->length, .path = path});
    upload->dial = dial_start(loop, &endpoint, NULL, on_dialled, upload);
    return upload;
}

void upload_close(struct upload *upload)
{
    if (upload == NULL)
        return;
    if (upload->dial != NULL)
        dial_cancel(upload->dial);
    stream_close(upload->stream);
    buf_free(&upload->request);
    channel_inbox_free(&upload->inbox);
    free(upload);
}
