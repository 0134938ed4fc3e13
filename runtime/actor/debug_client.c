#include "runtime/actor/debug_client.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/actor/inspect.h"
#include "runtime/base/fd.h"
#include "runtime/base/json.h"
#include "runtime/base/text.h"
#include "runtime/io/stream.h"

enum {
    HANGUP_CHECK_MS = 500,
    PEER_ANSWER_MS = 3000,
};

struct client_args {
    int fd;
    struct debug_scope *scope;
};

struct client {
    struct actor *self;
    struct debug_scope *scope;
    struct list_node place; /* Among the scope's clients, until it is dismissed. */
    struct stream *stream;
    int fd; /* The stream's. */
    struct actor_timer hangup_check;
    struct buf input;
    bool ended;     /* No more commands will come. */
    uint64_t trace; /* 0 unless it is tracing. */
    char *pattern;
    uint64_t missed;

    /* A command's answer waits for the other processes, and the next command for that. */
    struct buf answer;
    size_t listed;
    size_t awaited;
    struct strlist silent; /* The processes that have not answered, or "" in their place. */
    void (*conclude)(struct client *client);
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

static void serve(void *user);

/* Takes `item`. */
static void add_item(void *context, json_t *item)
{
    struct client *client = context;
    buf_add_text(&client->answer, client->listed++ > 0 ? "," : "");
    json_write(&client->answer, item);
    json_decref(item);
}

static void on_peer_answer(struct actor *self, void *process, void *reply,
                           const struct berth_error *err)
{
    struct client *client = actor_state(self);
    const json_t *items = reply != NULL ? ((struct inspect_news *)reply)->json : NULL;
    for (size_t i = 0; i < json_array_size(items); i++)
        if (json_is_object(json_array_get(items, i)))
            add_item(client, json_incref(json_array_get(items, i)));
    if (!berth_error_is(err, BERTH_REASON_TIMEOUT))
        *(char *)process = '\0';
    if (--client->awaited > 0)
        return;
    client->conclude(client);
    serve(self);
}

static void ask_peers(struct actor *self, void *(*request)(struct actor *self, const char *glob),
                      const char *glob, void (*conclude)(struct client *client))
{
    struct client *client = actor_state(self);
    strlist_free(&client->silent);
    client->conclude = conclude;
    for (const struct message *each = client->scope->peers; each != NULL; each = each->next) {
        const struct inspect_join *peer = (const struct inspect_join *)each;
        strlist_add(&client->silent, peer->process);
        actor_ask(self, peer->inspector, request(self, glob), PEER_ANSWER_MS, on_peer_answer,
                  client->silent.items[client->awaited++]);
    }
    if (client->awaited == 0)
        conclude(client);
}

static void *list_request(struct actor *self UNUSED, const char *match)
{
    return inspect_list(match);
}

static void conclude_list(struct client *client)
{
    AUTO(json_drop) json_t *silent = json_array();
    for (size_t i = 0; i < client->silent.count; i++)
        if (client->silent.items[i][0] != '\0')
            json_array_append_new(silent, json_text(client->silent.items[i]));
    buf_add_char(&client->answer, ']');
    if (json_array_size(silent) > 0) {
        buf_add_text(&client->answer, ",\"silent\":");
        json_write(&client->answer, silent);
    }
    buf_add_text(&client->answer, "}\n");
    stream_write(client->stream, client->answer.data, client->answer.length);
    buf_free(&client->answer);
}

static void list_actors(struct actor *self, const char *match)
{
    struct client *client = actor_state(self);
    client->listed = 0;
    buf_add_text(&client->answer, "{\"items\":[");
    inspect_actors(actor_system_of(self), client->scope->process, match, add_item, client);
    ask_peers(self, list_request, match, conclude_list);
}

static void stop_tracing(struct actor *self)
{
    struct client *client = actor_state(self);
    if (client->trace != 0)
        actor_untrace(actor_system_of(self), client->trace);
    client->trace = 0;
    mem_free(&client->pattern);
}

static void *trace_request(struct actor *self, const char *pattern)
{
    return inspect_trace(pattern, actor_self(self));
}

static void conclude_trace(struct client *client)
{
    say(client, json_pack("{s:s}", "tracing", client->pattern));
}

static void start_tracing(struct actor *self, const char *pattern)
{
    struct client *client = actor_state(self);
    stop_tracing(self);
    client->pattern = mem_strdup(pattern);
    client->trace = actor_trace(actor_system_of(self), pattern, actor_self(self));
    ask_peers(self, trace_request, pattern, conclude_trace);
}

static void leave_place(struct client *client)
{
    if (list_holds(&client->scope->clients, &client->place))
        list_remove(&client->scope->clients, &client->place);
}

static void obey(struct actor *self, const char *line, size_t length)
{
    struct client *client = actor_state(self);
    AUTO(berth_error_clear) struct berth_error err = {0};
    AUTO(json_drop) json_t *request = json_parse(line, length, &err);
    const char *match = NULL, *pattern = NULL;
    const char *command = json_get_text(request, "command");
    leave_place(client);
    list_append(&client->scope->clients, &client->place);

    if (request == NULL) {
        complain(client, err.reason, err.message);
    } else if (text_equal(command, "actors") &&
               json_unpack(request, "{s:s, s?s !}", "command", &command, "match", &match) == 0) {
        list_actors(self, match);
    } else if (text_equal(command, "trace") &&
               json_unpack(request, "{s:s, s:s !}", "command", &command, "actor", &pattern) == 0) {
        start_tracing(self, pattern);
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
                  input->length <= DEBUG_LINE_LIMIT ? input->length : DEBUG_LINE_LIMIT + 1);
}

static bool is_busy(const struct client *client)
{
    return client->awaited > 0 || stream_is_full(client->stream);
}

/* Obeys whole lines for as long as the client keeps up with the answers. */
static void serve(void *user)
{
    struct actor *self = user;
    struct client *client = actor_state(self);
    const char *end;
    while (!is_busy(client) && (end = line_end(&client->input)) != NULL) {
        size_t length = (size_t)(end - client->input.data);
        if (strspn(client->input.data, " \t\r") < length)
            obey(self, client->input.data, length);
        buf_consume(&client->input, length + 1);
    }

    if (!is_busy(client) && client->input.length > DEBUG_LINE_LIMIT) {
        complain(client, BERTH_REASON_TOO_LARGE, "a line is past the limit of 4096 bytes");
        buf_free(&client->input);
        stop_tracing(self);
        client->ended = true;
    }
    if (client->ended || is_busy(client))
        stream_pause(client->stream);
    else
        stream_resume(client->stream);
    if (client->ended && client->trace == 0 && client->awaited == 0 &&
        stream_queued(client->stream) == 0)
        actor_exit(self);
}

static void on_data(void *user, const char *bytes, size_t length)
{
    buf_add(&((struct client *)actor_state(user))->input, bytes, length);
    serve(user);
}

/* A stream that has ended learns of a hang-up only by writing, and a trace may be silent. */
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

/* Takes `line`. */
static void report(struct client *client, json_t *line)
{
    AUTO(json_drop) json_t *event = line;
    client->missed += (uint64_t)json_get_int(event, "missed", 0);
    if (client->trace == 0 || (client->awaited > 0 && client->conclude == conclude_trace))
        return;
    if (stream_is_full(client->stream)) {
        client->missed++;
        return;
    }
    if (client->missed > 0)
        json_object_set_new(event, "missed", json_integer((json_int_t)client->missed));
    client->missed = 0;
    say(client, mem_take(&event));
}

static void on_event(struct actor *self, void *message)
{
    struct client *client = actor_state(self);
    report(client, inspect_describe(message, client->scope->process));
}

static void on_far_event(struct actor *self, void *message)
{
    struct inspect_news *news = message;
    if (json_get_text(news->json, "process") != NULL)
        report(actor_state(self), mem_take(&news->json));
}

static void on_newcomer(struct actor *self, void *message)
{
    const struct client *client = actor_state(self);
    if (client->pattern != NULL)
        actor_send(self, ((struct inspect_join *)message)->inspector,
                   trace_request(self, client->pattern));
}

static void client_start(struct actor *self, const void *args)
{
    static const struct stream_events events = {on_data, on_end, serve, on_failed};
    struct client *client = actor_state(self);
    struct client_args *given = (struct client_args *)args;
    client->self = self;
    client->scope = given->scope;
    list_append(&client->scope->clients, &client->place);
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
    leave_place(client);
    stop_tracing(self);
    stream_close(client->stream);
    buf_free(&client->input);
    buf_free(&client->answer);
    strlist_free(&client->silent);
}

static void client_args_free(void *args)
{
    fd_close(&((struct client_args *)args)->fd);
    free(args);
}

static const struct actor_handler client_handlers[] = {
    {&actor_trace_type, on_event},
    {&inspect_news_type, on_far_event},
    {&inspect_join_type, on_newcomer},
    {0},
};

static const struct actor_kind client_kind = {
    .name = "debug-client",
    .state_size = sizeof(struct client),
    .handlers = client_handlers,
    .start = client_start,
    .stop = client_stop,
};

struct actor_ref debug_client_spawn(struct actor *parent, int fd, struct debug_scope *scope)
{
    struct client_args *args = mem_zalloc(sizeof *args);
    *args = (struct client_args){fd, scope};
    struct actor_options options = {.child = true, .args = args, .free_args = client_args_free};
    return actor_spawn(parent, &client_kind, &options);
}

bool debug_client_dismiss(struct debug_scope *scope)
{
    list_each(node, &scope->clients) {
        struct client *client = CONTAINER_OF(node, struct client, place);
        if (client->trace == 0) {
            leave_place(client);
            actor_system_stop(actor_system_of(client->self), actor_self(client->self));
            return true;
        }
    }
    return false;
}
