#include "actors/connection/source.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proto/egress/reasons.h"
#include "runtime/base/fd.h"
#include "runtime/io/process.h"

#define UNAVAILABLE BERTH_REASON_SECRET_UNAVAILABLE

enum {
    BLOCK = 4096,
    TICK_MS = 2,     /* Between looks at whether a command has ended. */
    REWRITE_MS = 50, /* For whoever has just emptied a file to fill it again. */
    FRESH_MOST_MS = 60 * 1000,
    FRESH_PER_MS_RUN = 50,
};

struct reading {
    const struct source_read *read;
    uint64_t began_ns;
    int fd; /* -1 after its end. */
    struct buf *out;
};

static int64_t elapsed_ms(const struct reading *reading)
{
    return (int64_t)((uv_hrtime() - reading->began_ns) / 1000000);
}

/* Waits a tick for bytes. Returns how many it took. */
static ssize_t take_some(struct reading *reading, struct berth_error *err)
{
    struct pollfd fds[] = {{reading->fd, .events = POLLIN},
                           {reading->read->stop_fd, .events = POLLIN}};
    poll(fds, COUNT(fds), TICK_MS);
    if (fds[1].revents != 0 || elapsed_ms(reading) >= SOURCE_PATIENCE_MS)
        return berth_fail(err, UNAVAILABLE, "it did not finish within %d s",
                          SOURCE_PATIENCE_MS / 1000);
    if (fds[0].revents == 0)
        return 0;
    ssize_t length = read(reading->fd, buf_reserve(reading->out, BLOCK), BLOCK);
    if (length < 0 && (errno == EAGAIN || errno == EINTR))
        return 0;
    if (length < 0)
        return berth_fail_errno(err, UNAVAILABLE, "cannot read it");
    buf_commit(reading->out, (size_t)length);
    if (length == 0)
        fd_close(&reading->fd);
    if (reading->out->length > reading->read->limit)
        return berth_fail(err, UNAVAILABLE, "it is past the limit of %zu KiB",
                          reading->read->limit >> 10);
    return length;
}

static int read_file_once(struct reading *reading, struct berth_error *err)
{
    reading->fd = open(reading->read->source->name, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (reading->fd < 0)
        return berth_fail_errno(err, UNAVAILABLE, "cannot open it");
    while (reading->fd >= 0)
        if (take_some(reading, err) < 0)
            return -1;
    return 0;
}

static int read_file(struct reading *reading, struct berth_error *err)
{
    int result = read_file_once(reading, err);
    if (result == 0 && reading->out->length == 0) {
        uv_sleep(REWRITE_MS);
        result = read_file_once(reading, err);
    }
    return result < 0 ? berth_fail_context(err, "the file %s", reading->read->source->name) : 0;
}

/* What the command leaves running, such as a key agent, may keep the pipe open. */
static int await_command(struct reading *reading, pid_t pid, struct berth_error *err)
{
    int status = W_EXITCODE(EXIT_FAILURE, 0); /* It stays so if somebody else has reaped it. */
    while (waitpid(pid, &status, WNOHANG) == 0) {
        if (take_some(reading, err) < 0) {
            kill(-pid, SIGKILL);
            TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
            return -1;
        }
    }
    if (status != 0)
        return berth_fail(err, UNAVAILABLE, "it ended with status %d", process_exit_code(status));
    ssize_t taken = 1;
    while (taken > 0 && reading->fd >= 0)
        taken = take_some(reading, err);
    return taken < 0 ? -1 : 0;
}

static int read_command(struct reading *reading, struct berth_error *err)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return berth_fail_errno(err, UNAVAILABLE, "cannot make a pipe");
    reading->fd = ends[0];
    const struct process_options options = {
        .argv = (char *[]){"/bin/sh", "-c", reading->read->source->name, NULL},
        .stdio = {-1, ends[1], reading->read->stderr_fd},
    };
    AUTO(berth_error_clear) struct berth_error cause = {0};
    pid_t pid = process_spawn(&options, &cause);
    close(ends[1]);
    if (pid < 0 || await_command(reading, pid, &cause) < 0)
        return berth_fail(err, UNAVAILABLE, "the command: %s", cause.message);
    return 0;
}

static int read_variable(const char *name, struct buf *out, struct berth_error *err)
{
    const char *value = getenv(name);
    if (value == NULL)
        return berth_fail(err, UNAVAILABLE, "the variable %s is not set; export it", name);
    buf_add_text(out, value);
    return 0;
}

int source_read(const struct source_read *read, struct buf *out, int64_t *fresh_ms,
                struct berth_error *err)
{
    *fresh_ms = 0;
    if (read->source->origin == SECRET_ENV)
        return read_variable(read->source->name, out, err);

    bool runs = read->source->origin == SECRET_COMMAND;
    struct reading reading = {read, uv_hrtime(), .fd = -1, .out = out};
    int result = runs ? read_command(&reading, err) : read_file(&reading, err);
    fd_close(&reading.fd);
    int64_t earned_ms = result == 0 ? elapsed_ms(&reading) * FRESH_PER_MS_RUN : 0;
    if (runs)
        *fresh_ms = MIN(MAX(earned_ms, SOURCE_COMMAND_LEAST_MS), FRESH_MOST_MS);
    return result;
}
