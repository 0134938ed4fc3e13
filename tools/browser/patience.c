#include "tools/browser/patience.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>
#include <uv.h>

enum {
    CHUNK = 64 << 10,
    PAUSE_MS = 20,
};

static int64_t now_ms(void)
{
    return (int64_t)(uv_hrtime() / 1000000);
}

struct patience patience_begin(int stop_fd, int64_t limit_ms)
{
    return (struct patience){stop_fd, limit_ms, now_ms() + limit_ms};
}

/* Returns 1 if the descriptor is ready, and 0 if it is not yet. */
static int wait_once(const struct patience *patience, struct pollfd wanted, int64_t most_ms,
                     struct berth_error *err)
{
    int64_t left_ms = patience->deadline_ms - now_ms();
    if (left_ms <= 0)
        return berth_fail(err, BERTH_REASON_TIMEOUT, "nothing came in %" PRId64 " s",
                          patience->limit_ms / 1000);
    struct pollfd fds[] = {wanted, {.fd = patience->stop_fd, .events = POLLIN}};
    poll(fds, COUNT(fds), (int)MIN(left_ms, most_ms));
    if (fds[1].revents != 0)
        return berth_fail(err, BERTH_REASON_GONE, "berth-browser is stopping");
    return fds[0].revents != 0;
}

static int wait_for(const struct patience *patience, int fd, short events, struct berth_error *err)
{
    int ready = 0;
    while (ready == 0)
        ready = wait_once(patience, (struct pollfd){.fd = fd, .events = events}, patience->limit_ms,
                          err);
    return ready;
}

int patience_read(const struct patience *patience, int fd, struct buf *out, struct berth_error *err)
{
    if (wait_for(patience, fd, POLLIN, err) < 0)
        return -1;
    ssize_t length = TEMP_FAILURE_RETRY(read(fd, buf_reserve(out, CHUNK), CHUNK));
    buf_commit(out, length > 0 ? (size_t)length : 0);
    return length > 0 ? 0 : berth_fail(err, BERTH_REASON_GONE, "it has ended");
}

int patience_send(const struct patience *patience, int fd, const struct buf *bytes,
                  struct berth_error *err)
{
    for (size_t done = 0; done < bytes->length;) {
        if (wait_for(patience, fd, POLLOUT, err) < 0)
            return -1;
        ssize_t sent =
            send(fd, bytes->data + done, bytes->length - done, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent < 0 && errno != EAGAIN)
            return berth_fail(err, BERTH_REASON_GONE, "it has ended");
        done += sent > 0 ? (size_t)sent : 0;
    }
    return 0;
}

int patience_pause(const struct patience *patience, struct berth_error *err)
{
    return wait_once(patience, (struct pollfd){.fd = -1}, PAUSE_MS, err);
}
