#include "tools/codegen/init/job.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "proto/channel/inbox.h"
#include "runtime/io/process.h"
#include "tools/codegen/init/child.h"

enum {
    PIPE_MOST = 1 << 20 /* What a pipe can be made to hold. */
};

/* One of the command's two outputs. */
struct outlet {
    struct job *job;
    enum channel_type type;
    struct stream *stream; /* NULL once it is closed. */
    int fd;                /* The stream's. */
};

struct job {
    struct list_node node; /* In `running`, until the command ends or is killed. */
    struct jobs *jobs;
    pid_t pid;
    bool terminal;
    struct stream *caller; /* NULL once it has gone. */
    struct channel_inbox inbox;
    struct stream *input; /* NULL once it is closed. */
    size_t uncredited;
    struct outlet outlets[2];
};

void caller_send(struct stream *caller, const struct channel_frame *frame)
{
    AUTO(buf_free) struct buf bytes = {0};
    channel_encode(&bytes, frame);
    stream_write(caller, bytes.data, bytes.length);
}

static bool is_running(const struct job *job)
{
    return list_holds(&job->jobs->running, &job->node);
}

static void close_stream(struct stream **stream)
{
    stream_close(mem_take(stream));
}

static void free_if_done(struct job *job)
{
    if (job->caller != NULL || job->outlets[0].stream != NULL || job->outlets[1].stream != NULL)
        return;
    channel_inbox_free(&job->inbox);
    free(job);
}

static void send_output(const struct outlet *outlet, const char *bytes, size_t length)
{
    caller_send(outlet->job->caller,
                &(struct channel_frame){outlet->type, .bytes = bytes, .length = length});
}

static void on_output(void *user, const char *bytes, size_t length)
{
    const struct outlet *outlet = user;
    if (!is_running(outlet->job))
        return;
    send_output(outlet, bytes, length);
    if (stream_is_full(outlet->job->caller))
        stream_pause(outlet->stream);
}

static void on_output_end(void *user)
{
    struct outlet *outlet = user;
    close_stream(&outlet->stream);
    free_if_done(outlet->job);
}

static void on_output_failed(void *user, UNUSED const struct berth_error *err)
{
    on_output_end(user); /* A terminal fails where a pipe ends. */
}

static void resume_outputs(void *user)
{
    struct job *job = user;
    for (size_t i = 0; i < COUNT(job->outlets); i++) {
        if (job->outlets[i].stream != NULL)
            stream_resume(job->outlets[i].stream);
    }
}

/* Whatever an ended command wrote is in its pipe by now. The end of the pipe may never come, and a
 * child in the background may never let it run empty. */
static void send_last_output(const struct outlet *outlet)
{
    char bytes[16384];
    for (size_t sent = 0; outlet->stream != NULL && sent < PIPE_MOST;) {
        ssize_t got = read(outlet->fd, bytes, sizeof bytes);
        if (got <= 0)
            return;
        send_output(outlet, bytes, (size_t)got);
        sent += (size_t)got;
    }
}

static void finish(struct job *job, int status)
{
    list_remove(&job->jobs->running, &job->node);
    close_stream(&job->input);
    send_last_output(&job->outlets[0]);
    send_last_output(&job->outlets[1]);
    uint32_t code = (uint32_t)process_exit_code(status);
    caller_send(job->caller, &(struct channel_frame){CHANNEL_EXIT, .number = code});
    resume_outputs(job);
}

void jobs_reaped(struct jobs *jobs, pid_t pid, int status)
{
    list_each(node, &jobs->running) {
        struct job *job = CONTAINER_OF(node, struct job, node);
        if (job->pid == pid)
            finish(job, status);
    }
}

static void send_credit(void *user)
{
    struct job *job = user;
    if (job->uncredited == 0)
        return;
    uint32_t credit = (uint32_t)job->uncredited;
    job->uncredited = 0;
    caller_send(job->caller, &(struct channel_frame){CHANNEL_CREDIT, .number = credit});
}

/* Returns false if the caller has overrun its window. */
static bool pass_input(struct job *job, const char *bytes, size_t length)
{
    job->uncredited += length;
    if (job->uncredited > CHANNEL_INPUT_WINDOW)
        return false;
    if (job->input == NULL)
        return true;
    stream_write(job->input, bytes, length);
    if (stream_queued(job->input) == 0)
        send_credit(job);
    return true;
}

static void on_input_failed(void *user, UNUSED const struct berth_error *err)
{
    struct job *job = user;
    close_stream(&job->input); /* With no more credit, the caller stops reading its own. */
}

/* A terminal cannot be half closed. Closing both ends of it hangs it up. */
static void end_input(struct job *job)
{
    if (job->terminal) {
        close_stream(&job->input);
        close_stream(&job->outlets[0].stream);
    } else if (job->input != NULL) {
        stream_end(job->input);
    }
}

/* Returns false for a frame that has no place here. */
static bool obey(struct job *job, const struct channel_frame *frame)
{
    switch (frame->type) {
    case CHANNEL_INPUT:
        return pass_input(job, frame->bytes, frame->length);
    case CHANNEL_INPUT_END:
        end_input(job);
        return true;
    case CHANNEL_SIGNAL:
        kill(-job->pid, (int)frame->number);
        return true;
    case CHANNEL_RESIZE:
        if (job->outlets[0].stream != NULL)
            child_resize(job->outlets[0].fd, frame->size);
        return true;
    case CHANNEL_CLOSE_STDOUT:
        close_stream(&job->outlets[0].stream);
        if (job->terminal)
            end_input(job);
        return true;
    case CHANNEL_CLOSE_STDERR:
        close_stream(&job->outlets[1].stream);
        return true;
    default:
        return false;
    }
}

static void on_caller_gone(void *user)
{
    struct job *job = user;
    if (is_running(job)) {
        list_remove(&job->jobs->running, &job->node);
        child_kill(job->pid);
        close_stream(&job->input);
        resume_outputs(job);
    }
    close_stream(&job->caller);
    free_if_done(job);
}

static void on_caller_failed(void *user, UNUSED const struct berth_error *err)
{
    on_caller_gone(user);
}

static void on_caller_data(void *user, const char *bytes, size_t length)
{
    struct job *job = user;
    if (!is_running(job))
        return;
    channel_inbox_add(&job->inbox, bytes, length);
    for (;;) {
        AUTO(channel_frame_free) struct channel_frame frame = {0};
        int taken = channel_inbox_take(&job->inbox, &frame, NULL);
        if (taken == 0)
            return;
        if (taken < 0 || !obey(job, &frame))
            break;
    }
    on_caller_gone(job);
}

static const struct stream_events caller_events = {
    .data = on_caller_data,
    .end = on_caller_gone,
    .drained = resume_outputs,
    .failed = on_caller_failed,
};
static const struct stream_events input_events = {.drained = send_credit,
                                                  .failed = on_input_failed};
static const struct stream_events output_events = {
    .data = on_output,
    .end = on_output_end,
    .failed = on_output_failed,
};

static void open_outlet(struct job *job, struct outlet *outlet, enum channel_type type, int fd)
{
    *outlet = (struct outlet){.job = job, .type = type, .fd = fd};
    outlet->stream = fd >= 0 ? stream_open(job->jobs->loop, fd) : NULL;
    if (outlet->stream != NULL)
        stream_start(outlet->stream, &output_events, outlet);
}

int job_start(struct jobs *jobs, struct stream *caller, const struct channel_run *run,
              struct berth_error *err)
{
    int ends[3];
    pid_t pid = child_start(run, jobs->terminals_fd, ends, err);
    if (pid < 0)
        return -1;

    struct job *job = mem_zalloc(sizeof *job);
    *job = (struct job){
        .jobs = jobs,
        .pid = pid,
        .terminal = run->terminal,
        .caller = caller,
        .inbox = {.sender = CHANNEL_FROM_CALLER},
    };
    list_append(&jobs->running, &job->node);
    open_outlet(job, &job->outlets[0], CHANNEL_STDOUT, ends[STDOUT_FILENO]);
    open_outlet(job, &job->outlets[1], CHANNEL_STDERR, ends[STDERR_FILENO]);
    job->input = stream_open(jobs->loop, ends[STDIN_FILENO]);
    if (job->input != NULL) {
        stream_start(job->input, &input_events, job);
        stream_pause(job->input); /* It is only written. */
    }
    stream_start(caller, &caller_events, job);
    caller_send(caller, &(struct channel_frame){.type = CHANNEL_ACCEPTED});
    return 0;
}
