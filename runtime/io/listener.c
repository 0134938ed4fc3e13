#include "runtime/io/listener.h"

#include <errno.h>

#include "runtime/base/fd.h"
#include "runtime/io/handle.h"

enum {
    REST_MS = 50
};

struct listener {
    uv_poll_t poll;
    uv_timer_t *rest;
    int fd;
    listener_accepted *accepted;
    void *user;
};

static void on_rested(uv_timer_t *timer)
{
    listener_resume(timer->data);
}

static void on_connection(uv_poll_t *poll, int status, int events UNUSED)
{
    struct listener *listener = CONTAINER_OF(poll, struct listener, poll);
    int fd = accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (status < 0 || (fd < 0 && errno != EAGAIN && errno != ECONNABORTED)) {
        /* The connection stays in the backlog, so polling on would spin. */
        uv_poll_stop(poll);
        uv_timer_start(listener->rest, on_rested, REST_MS, 0);
    }
    if (fd >= 0)
        listener->accepted(listener->user, fd);
}

struct listener *listener_start(uv_loop_t *loop, int fd, listener_accepted *accepted, void *user)
{
    struct listener *listener = mem_zalloc(sizeof *listener);
    *listener = (struct listener){.fd = fd, .accepted = accepted, .user = user};
    if (uv_poll_init(loop, &listener->poll, fd) < 0) {
        fd_close(&fd);
        free(listener);
        return NULL;
    }
    listener->rest = mem_zalloc(sizeof *listener->rest);
    uv_timer_init(loop, listener->rest);
    listener->rest->data = listener;
    listener_resume(listener);
    return listener;
}

void listener_pause(struct listener *listener)
{
    uv_timer_stop(listener->rest);
    uv_poll_stop(&listener->poll);
}

void listener_resume(struct listener *listener)
{
    if (!uv_is_active((uv_handle_t *)&listener->poll))
        uv_poll_start(&listener->poll, UV_READABLE, on_connection);
}

void listener_close(struct listener *listener)
{
    if (listener == NULL)
        return;
    handle_close(listener->rest, listener->rest);
    handle_close(&listener->poll, listener);
    fd_close(&listener->fd);
}
