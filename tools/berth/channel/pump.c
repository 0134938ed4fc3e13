#include "tools/berth/channel/pump.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "runtime/base/fd.h"
#include "tools/berth/interrupts.h"
#include "tools/berth/output.h"

enum {
    CHUNK_SIZE = 64 << 10
};

/* A thread's whole state. It shares nothing else, so nobody has to wait for it. */
struct pump {
    int fd, socket;
};

static struct pump take_pump(void *argument)
{
    AUTO(mem_free) struct pump *pump = argument;
    return *pump;
}

/* Returns false if the stream is closed first: what comes after that is the next program's. */
static bool await_input(struct pump pump)
{
    struct pollfd watched[] = {{.fd = pump.fd, .events = POLLIN}, {.fd = pump.socket}};
    return TEMP_FAILURE_RETRY(poll(watched, COUNT(watched), -1)) > 0 && watched[1].revents == 0;
}

static void *copy_input(void *argument)
{
    struct pump pump = take_pump(argument);
    char bytes[CHUNK_SIZE];
    while (await_input(pump)) {
        ssize_t got = read(pump.fd, bytes, sizeof bytes);
        if (got < 0 && (errno == EAGAIN || errno == EINTR))
            continue;
        /* nohup leaves EBADF, and a terminal gives a background job EIO. Neither loses data. */
        if (got < 0 && errno != EBADF && errno != EIO)
            output_note("cannot read standard input: %s", strerrordesc_np(errno));
        if (got <= 0 || fd_write_all(pump.socket, bytes, (size_t)got) < 0)
            break;
    }
    close(pump.socket);
    return NULL;
}

/* As fd_write_all, for a descriptor that another process may have made non-blocking. */
static int write_patiently(int fd, const char *bytes, size_t length)
{
    while (length > 0) {
        ssize_t written = write(fd, bytes, length);
        if (written >= 0) {
            bytes += written;
            length -= (size_t)written;
        } else if (errno == EAGAIN || errno == EINTR) {
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        } else {
            return -1;
        }
    }
    return 0;
}

static void *copy_output(void *argument)
{
    struct pump pump = take_pump(argument);
    char bytes[CHUNK_SIZE];
    unsigned char cause = 0;
    for (ssize_t got; (got = TEMP_FAILURE_RETRY(read(pump.socket, bytes, sizeof bytes))) > 0;) {
        if (cause == 0 && write_patiently(pump.fd, bytes, (size_t)got) < 0) {
            cause = (unsigned char)errno;
            fd_write_all(pump.socket, &cause, sizeof cause);
        }
    }
    close(pump.socket);
    return NULL;
}

/* The thread takes no signal, so a broken pipe or a background read is an error of its call. */
static struct stream *start_pump(uv_loop_t *loop, int fd, void *(*copy)(void *))
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return NULL;
    struct pump *pump = mem_zalloc(sizeof *pump);
    *pump = (struct pump){.fd = fd, .socket = ends[1]};
    pthread_t thread;
    if (interrupts_start_thread(&thread, copy, pump) == 0) {
        pthread_detach(thread);
        return stream_open(loop, ends[0]);
    }
    free(pump);
    fd_close(&ends[0]);
    fd_close(&ends[1]);
    return NULL;
}

struct stream *pump_input(uv_loop_t *loop, struct berth_error *err)
{
    struct stream *stream = start_pump(loop, STDIN_FILENO, copy_input);
    if (stream == NULL)
        berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot pass on the command's input");
    return stream;
}

struct stream *pump_output(uv_loop_t *loop, int fd, struct berth_error *err)
{
    struct stream *stream = start_pump(loop, fd, copy_output);
    if (stream == NULL)
        berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot pass on the command's output");
    return stream;
}
