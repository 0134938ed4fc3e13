#include "tools/berth/channel/attach.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/channel/inbox.h"
#include "proto/reasons.h"
#include "tools/berth/channel/link.h"
#include "tools/berth/channel/pump.h"
#include "tools/berth/channel/renewal.h"
#include "tools/berth/channel/sink.h"
#include "tools/berth/channel/terminal.h"
#include "tools/berth/interrupts.h"

enum {
    /* After a signal, output that nobody reads for this long no longer holds the process. */
    PATIENCE_MS = 3000
};

struct attachment {
    uv_loop_t *loop;
    enum {
        PHASE_ASKING,
        PHASE_RUNNING,
        PHASE_FLUSHING, /* The command has ended, or is lost. */
        PHASE_OVER,
    } phase;
    bool terminal;
    struct stream *channel; /* While it is running. */
    struct channel_inbox inbox;
    struct stream *input; /* NULL once it has ended. */
    size_t window;        /* How much more input may be sent. */
    struct sink output, errors;

    struct interrupt_watch interrupts;
    uv_signal_t resized;
    int last_signal;
    uv_timer_t patience;
    bool output_moved; /* Since `patience` last fired. */

    int status;
    struct berth_error failure; /* The first, which takes the place of the status. */
};

static void send_frame(const struct attachment *attachment, struct channel_frame frame)
{
    if (attachment->phase == PHASE_RUNNING)
        link_send(attachment->channel, &frame);
}

static void note_failure(struct attachment *attachment, const struct berth_error *err)
{
    if (attachment->failure.reason == NULL)
        berth_fail_copy(&attachment->failure, err);
}

static void stop(struct attachment *attachment)
{
    attachment->phase = PHASE_OVER;
    uv_stop(attachment->loop);
}

static void stop_if_flushed(void *user)
{
    struct attachment *attachment = user;
    if (attachment->phase == PHASE_FLUSHING && sink_is_idle(&attachment->output) &&
        sink_is_idle(&attachment->errors))
        stop(attachment);
}

static void start_flushing(struct attachment *attachment)
{
    attachment->phase = PHASE_FLUSHING;
    stream_close(mem_take(&attachment->channel));
    stream_close(mem_take(&attachment->input));
    sink_end(&attachment->output);
    sink_end(&attachment->errors);
    stop_if_flushed(attachment);
}

/* Output */

static bool is_output_held(const struct attachment *attachment)
{
    return sink_is_full(&attachment->output) || sink_is_full(&attachment->errors);
}

static void on_output_drained(void *user)
{
    struct attachment *attachment = user;
    attachment->output_moved = true;
    if (attachment->phase == PHASE_RUNNING && !is_output_held(attachment))
        stream_resume(attachment->channel);
}

/* The command learns of it as it would here: its own next write fails. */
static void on_output_broken(void *user, int fd, int cause)
{
    struct attachment *attachment = user;
    enum channel_type type = fd == STDOUT_FILENO ? CHANNEL_CLOSE_STDOUT : CHANNEL_CLOSE_STDERR;
    send_frame(attachment, (struct channel_frame){.type = type});

    bool reader_left = cause == EPIPE || (cause == EIO && attachment->terminal);
    errno = cause;
    if (!reader_left && attachment->failure.reason == NULL)
        berth_fail_errno(&attachment->failure, BERTH_REASON_INTERNAL, "cannot write to standard %s",
                         fd == STDOUT_FILENO ? "output" : "error");
}

static const struct sink_events output_events = {
    .drained = on_output_drained,
    .broken = on_output_broken,
    .flushed = stop_if_flushed,
};

/* Input */

static void pace_input(void *user)
{
    const struct attachment *attachment = user;
    if (attachment->input == NULL)
        return;
    if (attachment->window > 0 && !stream_is_full(attachment->channel))
        stream_resume(attachment->input);
    else
        stream_pause(attachment->input);
}

static void on_input(void *user, const char *bytes, size_t length)
{
    struct attachment *attachment = user;
    size_t sent = length < attachment->window ? length : attachment->window;
    send_frame(attachment, (struct channel_frame){CHANNEL_INPUT, .bytes = bytes, .length = sent});
    attachment->window -= sent;
    pace_input(attachment);
    stream_unread(attachment->input, bytes + sent, length - sent);
}

static void on_input_end(void *user)
{
    struct attachment *attachment = user;
    stream_close(mem_take(&attachment->input));
    send_frame(attachment, (struct channel_frame){.type = CHANNEL_INPUT_END});
}

static void on_input_failed(void *user, const struct berth_error *err)
{
    note_failure(user, err);
    on_input_end(user);
}

/* The channel */

static int handle_frame(struct attachment *attachment, const struct channel_frame *frame,
                        struct berth_error *err)
{
    switch (frame->type) {
    case CHANNEL_STDOUT:
        return sink_write(&attachment->output, frame->bytes, frame->length, err);
    case CHANNEL_STDERR:
        return sink_write(&attachment->errors, frame->bytes, frame->length, err);
    case CHANNEL_CREDIT:
        attachment->window += frame->number;
        pace_input(attachment);
        return 0;
    case CHANNEL_EXIT:
        attachment->status = (int)frame->number;
        start_flushing(attachment);
        return 0;
    default:
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "the sandbox answered out of turn");
    }
}

static void on_channel_data(void *user, const char *bytes, size_t length)
{
    struct attachment *attachment = user;
    channel_inbox_add(&attachment->inbox, bytes, length);
    while (attachment->phase == PHASE_RUNNING) {
        AUTO(channel_frame_free) struct channel_frame frame = {0};
        AUTO(berth_error_clear) struct berth_error err = {0};
        int taken = channel_inbox_take(&attachment->inbox, &frame, &err);
        if (taken == 0) {
            if (is_output_held(attachment))
                stream_pause(attachment->channel);
            return;
        }
        if (taken < 0 || handle_frame(attachment, &frame, &err) < 0) {
            note_failure(attachment, &err);
            start_flushing(attachment);
        }
    }
}

static void on_channel_end(void *user)
{
    static const struct berth_error lost = {
        BERTH_REASON_SANDBOX_EXITED,
        "lost the sandbox before the command ended: it died or was released, or the service "
        "stopped",
    };
    note_failure(user, &lost);
    start_flushing(user);
}

static void on_channel_failed(void *user, UNUSED const struct berth_error *err)
{
    on_channel_end(user);
}

static void on_resized(uv_signal_t *handle, UNUSED int number)
{
    send_frame(handle->data, (struct channel_frame){CHANNEL_RESIZE, .size = terminal_size()});
}

static void on_answered(void *user, struct stream *channel, const struct berth_error *err)
{
    static const struct stream_events channel_events = {
        .data = on_channel_data,
        .end = on_channel_end,
        .drained = pace_input,
        .failed = on_channel_failed,
    };
    static const struct stream_events input_events = {
        .data = on_input,
        .end = on_input_end,
        .failed = on_input_failed,
    };
    struct attachment *attachment = user;
    attachment->channel = channel;
    if (attachment->phase != PHASE_ASKING)
        return;
    if (channel == NULL)
        note_failure(attachment, err);
    else
        attachment->input = pump_input(attachment->loop, &attachment->failure);
    if (attachment->input == NULL) {
        stop(attachment);
        return;
    }

    attachment->phase = PHASE_RUNNING;
    stream_start(channel, &channel_events, attachment);
    stream_start(attachment->input, &input_events, attachment);
    if (attachment->terminal) {
        uv_signal_start(&attachment->resized, on_resized, SIGWINCH);
        on_resized(&attachment->resized, SIGWINCH); /* It may have changed since the request. */
    }
}

/* Signals */

static void give_up(struct attachment *attachment)
{
    attachment->status = INTERRUPT_EXIT_BASE + attachment->last_signal;
    stop(attachment);
}

static void on_patience(uv_timer_t *timer)
{
    struct attachment *attachment = timer->data;
    bool waiting = attachment->phase == PHASE_FLUSHING || is_output_held(attachment);
    if (waiting && !attachment->output_moved)
        give_up(attachment);
    else if (!waiting)
        uv_timer_stop(timer); /* The command has had the signal, and chose to go on. */
    attachment->output_moved = false;
}

static void on_signal(uv_signal_t *handle, int number)
{
    struct attachment *attachment = handle->data;
    attachment->last_signal = number;
    if (attachment->phase == PHASE_ASKING) {
        give_up(attachment);
        return;
    }
    send_frame(attachment, (struct channel_frame){CHANNEL_SIGNAL, .number = (uint32_t)number});
    if (!uv_is_active((uv_handle_t *)&attachment->patience)) {
        attachment->output_moved = false;
        uv_timer_start(&attachment->patience, on_patience, PATIENCE_MS, PATIENCE_MS);
    }
}

static bool is_same_file(int a, int b)
{
    struct stat first, second;
    return fstat(a, &first) == 0 && fstat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static void begin(struct attachment *attachment, struct link *link, const struct strlist *argv)
{
    attachment->window = CHANNEL_INPUT_WINDOW;
    attachment->inbox.sender = CHANNEL_FROM_SANDBOX;
    attachment->output =
        (struct sink){attachment->loop, STDOUT_FILENO, &output_events, .user = attachment};
    attachment->errors = attachment->output;
    attachment->errors.fd = STDERR_FILENO;
    interrupts_watch(&attachment->interrupts, attachment->loop, on_signal, attachment);
    uv_signal_init(attachment->loop, &attachment->resized);
    attachment->resized.data = attachment;
    uv_timer_init(attachment->loop, &attachment->patience);
    attachment->patience.data = attachment;

    struct channel_run run = {.argv = *argv, .merged = is_same_file(STDOUT_FILENO, STDERR_FILENO)};
    attachment->terminal = terminal_is_ours();
    if (attachment->terminal) {
        run.terminal = true;
        run.size = terminal_size();
        run.term = getenv("TERM");
        terminal_make_raw();
    }
    link_request(link, &(struct channel_frame){CHANNEL_RUN, .run = run}, on_answered, attachment);
}

static void end(struct attachment *attachment)
{
    if (attachment->terminal)
        terminal_restore();
    interrupts_unwatch(&attachment->interrupts);
    uv_close((uv_handle_t *)&attachment->resized, NULL);
    uv_close((uv_handle_t *)&attachment->patience, NULL);
    stream_close(attachment->channel);
    stream_close(attachment->input);
    sink_close(&attachment->output);
    sink_close(&attachment->errors);
    channel_inbox_free(&attachment->inbox);
}

int attach_run(const struct client *client, const struct sandbox_key *key,
               const struct claim_grant *grant, const struct strlist *argv, struct berth_error *err)
{
    uv_loop_t loop;
    int failure = uv_loop_init(&loop);
    if (failure < 0)
        return berth_fail(err, BERTH_REASON_INTERNAL, "cannot start: %s", uv_strerror(failure));
    struct renewal renewal;
    renewal_init(&renewal, &loop, client, key);
    struct attachment attachment = {.loop = &loop};

    struct link *link = link_new(&loop, client, grant, &attachment.failure);
    if (link != NULL) {
        renewal_hold(&renewal, grant->idle_timeout_ms);
        begin(&attachment, link, argv);
        uv_run(&loop, UV_RUN_DEFAULT);
        end(&attachment);
    }
    link_close(link);
    renewal_close(&renewal);
    uv_run(&loop, UV_RUN_DEFAULT);
    uv_loop_close(&loop);

    AUTO(berth_error_clear) struct berth_error cause = attachment.failure;
    return cause.reason != NULL ? berth_fail_copy(err, &cause) : attachment.status;
}
