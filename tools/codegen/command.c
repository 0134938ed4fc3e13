#include "tools/codegen/command.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "proto/codegen/redact.h"
#include "runtime/base/fd.h"
#include "runtime/io/process.h"

enum {
    PROGRESS_MS = 1000,
    CHUNK_SIZE = 64 << 10,
};

struct pipe {
    uv_poll_t poll;
    int fd; /* -1 once closed. */
    struct capture *capture;
};

struct command {
    struct task task;
    struct list_node node;
    struct workbench *workbench;
    struct command_options options;
    struct command_state state;
    pid_t pid;
    struct pipe pipes[2];
    uv_timer_t timer;
    uint64_t started_ms;
    bool released;
    int holds; /* By the owner, and by each handle that is not closed. */
};

static void command_drop(struct command *command)
{
    if (--command->holds > 0)
        return;
    list_remove(&command->workbench->commands, &command->node);
    mem_free(&command);
}

static void on_closed(uv_handle_t *handle)
{
    command_drop(handle->data);
}

static void pipe_close(struct pipe *pipe)
{
    if (pipe->fd < 0)
        return;
    uv_close((uv_handle_t *)&pipe->poll, on_closed);
    fd_close(&pipe->fd);
}

/* Keeps a little past the limit, so that a secret which straddles it is known for one. */
static void capture_add(struct capture *capture, const char *bytes, size_t length)
{
    size_t room = capture->limit + REDACT_CONTEXT - capture->kept.length;
    buf_add(&capture->kept, bytes, length < room ? length : room);
    capture->total += length;
}

/* Reads once, and returns how much. */
static ssize_t pipe_read(struct pipe *pipe)
{
    struct command *command = pipe->poll.data;
    char bytes[CHUNK_SIZE];
    ssize_t got = TEMP_FAILURE_RETRY(read(pipe->fd, bytes, sizeof(bytes)));
    if (got == 0 || (got < 0 && errno != EAGAIN))
        pipe_close(pipe);
    if (got <= 0 || command->released)
        return got;
    if (pipe == &command->pipes[0] && command->options.data != NULL)
        command->options.data(command->options.owner, bytes, (size_t)got);
    else
        capture_add(pipe->capture, bytes, (size_t)got);
    return got;
}

/* Reads what is there now. To read until nothing is left could take for ever. */
static void pipe_drain(struct pipe *pipe)
{
    int waiting = 0;
    if (pipe->fd >= 0)
        ioctl(pipe->fd, FIONREAD, &waiting);
    for (ssize_t got = 1; waiting > 0 && got > 0; waiting -= (int)got)
        got = pipe_read(pipe);
}

static void on_readable(uv_poll_t *poll, UNUSED int status, UNUSED int events)
{
    pipe_read(CONTAINER_OF(poll, struct pipe, poll));
}

/* Takes `fd`, which may be -1. */
static void pipe_start(struct command *command, struct pipe *pipe, int fd, struct capture *capture)
{
    *pipe = (struct pipe){.fd = fd, .capture = capture};
    capture->limit = command->options.limit;
    if (fd < 0 || uv_poll_init(command->workbench->loop, &pipe->poll, fd) < 0) {
        fd_close(&pipe->fd);
        return;
    }
    pipe->poll.data = command;
    uv_poll_start(&pipe->poll, UV_READABLE, on_readable);
    command->holds++;
}

static void on_timer(uv_timer_t *timer);

static uint64_t elapsed_ms(const struct command *command)
{
    return uv_now(command->workbench->loop) - command->started_ms;
}

static uint64_t timeout_ms(const struct command *command)
{
    return (uint64_t)(command->options.timeout * 1000);
}

static void set_timer(struct command *command)
{
    uint64_t wait = timeout_ms(command) - elapsed_ms(command);
    if (command->options.call->wants_progress && wait > PROGRESS_MS)
        wait = PROGRESS_MS;
    uv_timer_start(&command->timer, on_timer, wait, 0);
}

static void on_timer(uv_timer_t *timer)
{
    struct command *command = timer->data;
    if (elapsed_ms(command) >= timeout_ms(command)) {
        command->state.timed_out = true;
        command_kill(command);
        return;
    }
    uint64_t seconds = elapsed_ms(command) / 1000;
    AUTO(mem_free) char *message = mem_format("running for %" PRIu64 " s", seconds);
    mcp_call_progress(command->options.call, (double)seconds, 0, message);
    set_timer(command);
}

static void on_ended(void *context, int status)
{
    struct command *command = context;
    command->state.running = false;
    command->state.exit_code =
        command->state.timed_out ? COMMAND_TIMED_OUT : process_exit_code(status);
    pipe_drain(&command->pipes[0]);
    pipe_drain(&command->pipes[1]);
    uv_close((uv_handle_t *)&command->timer, on_closed);
    if (!command->released && command->options.done != NULL)
        command->options.done(command->options.owner, command);
}

static void on_cancel(struct task *task)
{
    command_kill(CONTAINER_OF(task, struct command, task));
}

struct ends {
    int read, write;
};

static void ends_close(struct ends *ends)
{
    fd_close(&ends->read);
    fd_close(&ends->write);
}

static int ends_open(struct ends *ends, struct berth_error *err)
{
    int fds[2];
    if (pipe2(fds, O_CLOEXEC) < 0)
        return berth_fail_errno(err, BERTH_REASON_OVERLOADED, "cannot make a pipe");
    *ends = (struct ends){fds[0], fds[1]};
    return 0;
}

struct command *command_start(struct workbench *workbench, const struct command_options *options,
                              struct berth_error *err)
{
    AUTO(ends_close) struct ends out = {-1, -1};
    AUTO(ends_close) struct ends errors = {-1, -1};
    if (ends_open(&out, err) < 0 || (!options->merged && ends_open(&errors, err) < 0))
        return NULL;
    struct process_options process = {
        .argv = options->argv,
        .stdio = {options->input != NULL ? *options->input : -1, out.write,
                  options->merged ? out.write : errors.write},
        .expendable = true,
        .prepare = options->prepare,
    };
    pid_t pid = process_spawn(&process, err);
    if (pid < 0)
        return NULL;

    struct command *command = mem_zalloc(sizeof(*command));
    uv_update_time(workbench->loop);
    *command = (struct command){
        .task.cancel = on_cancel,
        .workbench = workbench,
        .options = *options,
        .state.running = true,
        .pid = pid,
        .started_ms = uv_now(workbench->loop),
        .holds = 2,
    };
    list_append(&workbench->commands, &command->node);
    pipe_start(command, &command->pipes[0], fd_take(&out.read), &command->state.out);
    pipe_start(command, &command->pipes[1], fd_take(&errors.read), &command->state.err);
    uv_timer_init(workbench->loop, &command->timer);
    command->timer.data = command;
    if (options->call != NULL) {
        options->call->data = &command->task;
        set_timer(command);
    }
    process_watch(workbench->loop, pid, on_ended, command);
    return command;
}

const struct command_state *command_state(const struct command *command)
{
    return &command->state;
}

/* A group can outlive its leader. Its id is not reused until the group is empty, so if some
 * process has that id after the leader was reaped, the group is a stranger's. */
void command_kill(struct command *command)
{
    if (command->state.running || (kill(command->pid, 0) < 0 && errno == ESRCH))
        kill(-command->pid, SIGKILL);
}

void command_release(struct command *command)
{
    command->released = true;
    buf_free(&command->state.out.kept);
    buf_free(&command->state.err.kept);
    command_drop(command);
}

void command_stop_all(struct workbench *workbench)
{
    list_each(node, &workbench->commands) {
        struct command *command = CONTAINER_OF(node, struct command, node);
        if (command->state.running)
            command_kill(command);
        pipe_close(&command->pipes[0]);
        pipe_close(&command->pipes[1]);
    }
}

void capture_show(const struct capture *capture, struct buf *out)
{
    const struct buf *kept = &capture->kept;
    size_t shown = reply_add_start(out, buf_text(kept), kept->length, capture->limit);
    if (shown < capture->total)
        reply_add_line(out, "[truncated: these are the first %zu of %" PRIu64 " bytes]", shown,
                       capture->total);
}

void command_show_timeout(const struct command *command, struct buf *out)
{
    if (command->state.timed_out)
        reply_add_line(out, "[timed out after %g s, and was killed]", command->options.timeout);
}

void command_show_exit(const struct command *command, struct buf *out)
{
    command_show_timeout(command, out);
    reply_add_line(out, "exit: %d", command->state.exit_code);
    buf_truncate(out, out->length - 1);
}
