#include "runtime/actor/debug.h"

#include <fnmatch.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/base/fd.h"
#include "runtime/base/json.h"
#include "runtime/base/text.h"
#include "runtime/base/timestamp.h"
#include "runtime/io/listener.h"
#include "runtime/io/socket.h"
#include "runtime/io/stream.h"

enum {
    LINE_LIMIT = 4096,
    CLIENT_LIMIT = 64,
    HANGUP_CHECK_MS = 500,
};

struct debug_args {
    int fd;
    char *process;
};

struct debug {
    struct debug_args *args;
    struct listener *listener;
    size_t clients;
};

/* Each connection is an actor, so that the events that it traces have a bounded mailbox. */
struct client_args {
    int fd;
    const char *process;
};

struct client {
    const char *process;
    struct stream *stream;
    int fd; /* The stream's. */
    struct actor_timer hangup_check;
    struct buf input;
    bool ended;     /* No more commands will come. */
    uint64_t trace; /* 0 unless it is tracing. */
    uint64_t missed;
};

/* Takes `line`. */
static void say(struct client *client, json_t *line)
{
    AUTO(buf_free) struct buf text = {0};
    json_write(&text, line);
    json_decref(line);
    buf_add_char(&text, '\n');
    stream_write(client->stream, text.data, text.length);
}

static void complain(struct client *client, const char *reason, const char *message)
{
    say(client,
        json_pack("{s:{s:s, s:o}}", "error", "reason", reason, "message", json_text(message)));
}

struct listing {
    const char *process, *match;
    struct buf text;
    size_t count;
};

static void list_one(void *context, const struct actor_report *report)
{
    struct listing *listing = context;
    AUTO(mem_free) char *path = mem_format("%s/%s", report->kind, report->name);
    if (listing->match != NULL && fnmatch(listing->match, report->kind, 0) != 0 &&
        fnmatch(listing->match, path, 0) != 0)
        return;

    json_t *mailbox =
        json_pack("{s:I, s:I, s:I, s:I}", "depth", (json_int_t)report->depth, "peak",
                  (json_int_t)report->peak, "processed", (json_int_t)report->processed, "dropped",
                  (json_int_t)report->dropped);
    AUTO(json_drop)
    json_t *item = json_pack("{s:s, s:o, s:s, s:I, s:s, s:I, s:o}", "kind", report->kind, "name",
                             json_text(report->name), "process", listing->process, "thread",
                             (json_int_t)report->thread, "state", report->label, "restarts",
                             (json_int_t)report->restarts, "mailbox", mailbox);
    buf_add_text(&listing->text, listing->count++ > 0 ? "," : "");
    json_write(&listing->text, item);
}

static void list_actors(struct actor *self, const char *match)
{
    struct client *client = actor_state(self);
    struct listing listing = {client->process, .match = match};
    buf_add_text(&listing.text, "{\"items\":[");
    actor_system_survey(actor_system_of(self), list_one, &listing);
    buf_add_text(&listing.text, "]}\n");
    stream_write(client->stream, listing.text.data, listing.text.length);
    buf_free(&listing.text);
}

static void stop_tracing(struct actor *self)
{
    struct client *client = actor_state(self);
    if (client->trace != 0)
        actor_untrace(actor_system_of(self), client->trace);
    client->trace = 0;
}

static void obey(struct actor *self, const char *line, size_t length)
{
    struct client *client = actor_state(self);
    AUTO(berth_error_clear) struct berth_error err = {0};
    AUTO(json_drop) json_t *request = json_parse(line, length, &err);
    const char *match = NULL, *pattern = NULL;
    const char *command = json_get_text(request, "command");

    if (request == NULL) {
        complain(client, err.reason, err.message);
    } else if (text_equal(command, "actors") &&
               json_unpack(request, "{s:s, s?s !}", "command", &command, "match", &match) == 0) {
        list_actors(self, match);
    } else if (text_equal(command, "trace") &&
               json_unpack(request, "{s:s, s:s !}", "command", &command, "actor", &pattern) == 0) {
        stop_tracing(self);
        client->trace = actor_trace(actor_system_of(self), pattern, actor_self(self));
        say(client, json_pack("{s:s}", "tracing", pattern));
    } else {
        complain(client, BERTH_REASON_BAD_REQUEST,
                 "send {\"command\":\"actors\"}, with \"match\":GLOB to narrow it, or "
                 "{\"command\":\"trace\",\"actor\":GLOB}");
    }
}

/* The end of the first line, if it has come and is within the limit. */
static const char *line_end(const struct buf *input)
{
    return memchr(buf_text(input), '\n',
                  input->length <= LINE_LIMIT ? input->length : LINE_LIMIT + 1);
}

/* Obeys whole lines for as long as the client keeps up with the answers. */
static void serve(void *user)
{
    struct actor *self = user;
    struct client *client = actor_state(self);
    const char *end;
    while (!stream_is_full(client->stream) && (end = line_end(&client->input)) != NULL) {
        size_t length = (size_t)(end - client->input.data);
        if (strspn(client->input.data, " \t\r") < length)
            obey(self, client->input.data, length);
        buf_consume(&client->input, length + 1);
    }

    if (!stream_is_full(client->stream) && client->input.length > LINE_LIMIT) {
        complain(client, BERTH_REASON_TOO_LARGE, "a line is past the limit of 4096 bytes");
        buf_free(&client->input);
        stop_tracing(self);
        client->ended = true;
    }
    if (client->ended || stream_is_full(client->stream))
        stream_pause(client->stream);
    else
        stream_resume(client->stream);
    if (client->ended && client->trace == 0 && stream_queued(client->stream) == 0)
        actor_exit(self);
}

static void on_data(void *user, const char *bytes, size_t length)
{
    buf_add(&((struct client *)actor_state(user))->input, bytes, length);
    serve(user);
}

/* A stream that has ended learns of a hang-up only by writing, and a trace may have nothing to say.
 */
static void check_hangup(struct actor *self, struct actor_timer *timer)
{
    const struct client *client = actor_state(self);
    if (poll(&(struct pollfd){.fd = client->fd}, 1, 0) > 0)
        actor_exit(self);
    else
        actor_timer_start(self, timer, actor_now(self) + HANGUP_CHECK_MS, check_hangup);
}

/* A client that has said all it will is still sent its answers, and a trace until it hangs up. */
static void on_end(void *user)
{
    struct client *client = actor_state(user);
    buf_add_char(&client->input, '\n');
    client->ended = true;
    serve(user);
    check_hangup(user, &client->hangup_check);
}

static void on_failed(void *user, const struct berth_error *err UNUSED)
{
    actor_exit(user);
}

static void on_event(struct actor *self, void *message)
{
    struct client *client = actor_state(self);
    const struct actor_trace *event = message;
    if (stream_is_full(client->stream)) {
        client->missed++;
        return;
    }
    json_t *line = json_pack("{s:s, s:o, s:s, s:o}", "time", timestamp_format(event->time_ms).text,
                             "actor", json_text(event->actor), "event", event->event, "detail",
                             json_text(event->detail));
    if (client->missed > 0)
        json_object_set_new(line, "missed", json_integer((json_int_t)client->missed));
    client->missed = 0;
    say(client, line);
}

static void client_start(struct actor *self, const void *args)
{
    static const struct stream_events events = {on_data, on_end, serve, on_failed};
    struct client *client = actor_state(self);
    struct client_args *given = (struct client_args *)args;
    client->process = given->process;
    client->fd = fd_take(&given->fd);
    client->stream = stream_open(actor_loop(self), client->fd);
    if (client->stream != NULL)
        stream_start(client->stream, &events, self);
    else
        actor_exit(self);
}

static void client_stop(struct actor *self)
{
    struct client *client = actor_state(self);
    stop_tracing(self);
    stream_close(client->stream);
    buf_free(&client->input);
}

static void client_args_free(void *args)
{
    fd_close(&((struct client_args *)args)->fd);
    free(args);
}

static const struct actor_kind client_kind = {
    .name = "debug-client",
    .state_size = sizeof(struct client),
    .handlers = (const struct actor_handler[]){{&actor_trace_type, on_event}, {0}},
    .start = client_start,
    .stop = client_stop,
};

static void on_accepted(void *user, int fd)
{
    struct actor *self = user;
    struct debug *debug = actor_state(self);
    uid_t peer;
    if (!socket_peer_uid(fd, &peer) || (peer != 0 && peer != geteuid())) {
        close(fd);
        return;
    }
    struct client_args *args = mem_zalloc(sizeof *args);
    *args = (struct client_args){fd, debug->args->process};
    struct actor_options options = {.child = true, .args = args, .free_args = client_args_free};
    actor_monitor(self, actor_spawn(self, &client_kind, &options));
    if (++debug->clients == CLIENT_LIMIT)
        listener_pause(debug->listener);
}

static void on_client_gone(struct actor *self, void *message UNUSED)
{
    struct debug *debug = actor_state(self);
    if (debug->clients-- == CLIENT_LIMIT)
        listener_resume(debug->listener);
}

static void debug_start(struct actor *self, const void *args)
{
    struct debug *debug = actor_state(self);
    debug->args = (struct debug_args *)args;
    debug->listener =
        listener_start(actor_loop(self), fd_take(&debug->args->fd), on_accepted, self);
}

static void debug_stop(struct actor *self)
{
    listener_close(((struct debug *)actor_state(self))->listener);
}

static void debug_args_free(void *args)
{
    struct debug_args *given = args;
    fd_close(&given->fd);
    free(given->process);
    free(given);
}

static const struct actor_kind debug_kind = {
    .name = "debug",
    .state_size = sizeof(struct debug),
    .handlers = (const struct actor_handler[]){{&actor_down_type, on_client_gone}, {0}},
    .start = debug_start,
    .stop = debug_stop,
};

struct actor_ref debug_spawn(struct actor_system *system, int fd, const char *process)
{
    struct debug_args *args = mem_zalloc(sizeof *args);
    *args = (struct debug_args){fd, mem_strdup(process)};
    /* Its own thread answers when the others are stuck, which is when it is wanted. */
    struct actor_options options = {
        .placement = ACTOR_OWN_THREAD, .args = args, .free_args = debug_args_free};
    return actor_system_spawn(system, &debug_kind, &options);
}
