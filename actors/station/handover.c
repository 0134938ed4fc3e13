#include "actors/station/handover.h"

#include <errno.h>
#include <sys/socket.h>

#include "proto/channel/channel.h"
#include "runtime/base/fd.h"
#include "runtime/io/handle.h"
#include "runtime/io/socket.h"

struct handover {
    uv_poll_t poll;
    int channel;
    handover_done *done;
    void *user;
};

void handover_cancel(struct handover *handover)
{
    if (handover == NULL)
        return;
    handle_close(&handover->poll, handover);
    fd_close(&handover->channel);
}

static bool is_listening(int fd)
{
    int listening = 0;
    socklen_t size = sizeof listening;
    return getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &listening, &size) == 0 && listening != 0;
}

/* The descriptor comes with the first byte of ACCEPTED, so the frame itself need not be read. */
static void on_readable(uv_poll_t *poll, int status UNUSED, int events UNUSED)
{
    struct handover *handover = CONTAINER_OF(poll, struct handover, poll);
    AUTO(fd_close) int fd = -1;
    if (socket_receive_fd(handover->channel, &fd) < 0 && errno == EAGAIN)
        return;

    handover_done *done = handover->done;
    void *user = handover->user;
    handover_cancel(handover);
    if (is_listening(fd))
        done(user, fd_take(&fd), NULL);
    else
        done(user, -1, &(struct berth_error){BERTH_REASON_GONE, "it gave no listening socket"});
}

struct handover *handover_start(uv_loop_t *loop, const char *channel, handover_done *done,
                                void *user, struct berth_error *err)
{
    AUTO(fd_close) int fd = socket_try_unix(channel, err);
    if (fd < 0)
        return NULL;
    AUTO(buf_free) struct buf request = {0};
    channel_encode(&request, &(struct channel_frame){.type = CHANNEL_LISTENER});
    AUTO(mem_free) struct handover *handover = mem_zalloc(sizeof *handover);
    if (send(fd, request.data, request.length, MSG_NOSIGNAL) < 0 ||
        uv_poll_init(loop, &handover->poll, fd) < 0) {
        berth_fail_errno(err, BERTH_REASON_GONE, "cannot ask at %s", channel);
        return NULL;
    }
    handover->channel = fd_take(&fd);
    handover->done = done;
    handover->user = user;
    uv_poll_start(&handover->poll, UV_READABLE, on_readable);
    return mem_take(&handover);
}
