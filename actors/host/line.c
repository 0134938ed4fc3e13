/* A host's sockets, all in the state directory: the one that its tunnel arrives on, and one for
 * each port. Callers cannot tell those from a local sandbox's. While the tunnel is down, their
 * connections wait. */
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "actors/host/internal.h"
#include "actors/host/shared/tunnel.h"
#include "proto/tunnel/note.h"
#include "runtime/base/backoff.h"
#include "runtime/base/text.h"
#include "runtime/io/listener.h"
#include "runtime/io/socket.h"

#define DOOR "tunnel"

enum {
    MESSAGE_LIMIT = 1024,
    DOOR_RETRY_FIRST_MS = 100,
    DOOR_RETRY_MOST_MS = 5000,
};

struct port {
    struct list_node node;
    struct host *host;
    uint16_t number;
    struct listener *listener;
};

char *line_directory(const struct launcher_env *env)
{
    return mem_format("%s/hosts", env->state_dir);
}

static char *socket_path(const struct host *host, const char *which)
{
    AUTO(mem_free) char *directory = line_directory(host->fleet->env);
    return mem_format("%s/%s.%s", directory, host->record.sandbox.name, which);
}

static char *address_of(const struct host *host, const char *which)
{
    AUTO(mem_free) char *path = socket_path(host, which);
    return mem_format("unix:%s", path);
}

static struct listener *listen_at(const struct host *host, const char *which,
                                  listener_accepted *accepted, void *user, struct berth_error *err)
{
    AUTO(mem_free) char *directory = line_directory(host->fleet->env);
    AUTO(mem_free) char *path = socket_path(host, which);
    mkdir(directory, S_IRWXU);
    int fd = socket_listen_unix(path, err);
    struct listener *listener =
        fd >= 0 ? listener_start(actor_loop(host->self), fd, accepted, user) : NULL;
    if (fd >= 0 && listener == NULL)
        berth_fail(err, BERTH_REASON_INTERNAL, "cannot listen at %s", path);
    return listener;
}

static void stop_listening(const struct host *host, const char *which, struct listener *listener)
{
    if (listener == NULL)
        return;
    AUTO(mem_free) char *path = socket_path(host, which);
    listener_close(listener);
    unlink(path);
}

/* Ports. */

static void pace_ports(const struct line *line)
{
    list_each(node, &line->ports) {
        struct listener *listener = CONTAINER_OF(node, struct port, node)->listener;
        if (line->tunnel != NULL && line->state == HOST_STATE_READY)
            listener_resume(listener);
        else
            listener_pause(listener);
    }
}

static void on_caller(void *user, int fd)
{
    const struct port *port = user;
    tunnel_open(port->host->line.tunnel, port->number, fd);
}

static int open_port(struct host *host, uint16_t number, struct berth_error *err)
{
    list_each(node, &host->line.ports)
        if (CONTAINER_OF(node, struct port, node)->number == number)
            return 0;
    AUTO(mem_free) struct port *port = mem_zalloc(sizeof *port);
    *port = (struct port){.host = host, .number = number};
    port->listener = listen_at(host, text_decimal(number).text, on_caller, port, err);
    if (port->listener == NULL)
        return -1;
    list_append(&host->line.ports, &((struct port *)mem_take(&port))->node);
    pace_ports(&host->line);
    return 0;
}

int line_open_ports(struct host *host, struct berth_error *err)
{
    const struct sandbox_class *class = host->order.class;
    for (size_t i = 0; i < class->port_count; i++)
        if (open_port(host, class->ports[i].port, err) < 0)
            return -1;
    return open_port(host, TUNNEL_CHANNEL, err);
}

void line_close_ports(struct host *host)
{
    list_each(node, &host->line.ports) {
        struct port *port = CONTAINER_OF(node, struct port, node);
        list_remove(&host->line.ports, node);
        stop_listening(host, text_decimal(port->number).text, port->listener);
        free(port);
    }
}

void line_announce(struct host *host)
{
    const struct sandbox_class *class = host->order.class;
    AUTO(addresses_free) struct addresses addresses = {0};
    for (size_t i = 0; i < class->port_count; i++) {
        AUTO(mem_free) char *address = address_of(host, text_decimal(class->ports[i].port).text);
        addresses_add(&addresses, class->ports[i].name, address);
    }
    AUTO(mem_free) char *channel = address_of(host, text_decimal(TUNNEL_CHANNEL).text);
    launcher_sandbox_ready(host->sandbox, &addresses, channel, NULL);
}

/* The log. */

static void on_log(void *user, const char *bytes, size_t length)
{
    const struct host *host = user;
    if (host->sandbox != NULL)
        launcher_sandbox_log(host->sandbox, bytes, length);
}

static void on_log_end(void *user)
{
    stream_close(mem_take(&((struct host *)user)->line.log));
}

static void on_log_failed(void *user, const struct berth_error *err UNUSED)
{
    on_log_end(user);
}

static void open_log(struct host *host)
{
    static const struct stream_events events = {on_log, on_log_end, .failed = on_log_failed};
    int ends[2];
    on_log_end(host);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return;
    tunnel_open(host->line.tunnel, TUNNEL_LOG, ends[1]);
    host->line.log = stream_open(actor_loop(host->self), ends[0]);
    if (host->line.log != NULL)
        stream_start(host->line.log, &events, host);
}

/* The tunnel. */

void line_greet(struct host *host)
{
    struct line *line = &host->line;
    if (line->tunnel == NULL)
        return;
    if (!line->told_job) {
        tunnel_tell(line->tunnel, json_incref(host->order.note));
        open_log(host);
    }
    if (!line->told_run && host->record.has_work)
        tunnel_tell(line->tunnel, json_pack("{s:b}", NOTE_RUN, true));
    line->told_job = true;
    line->told_run = host->record.has_work;
}

static void on_note(void *user, const json_t *note)
{
    struct host *host = user;
    struct line *line = &host->line;
    const char *state = json_get_text(note, NOTE_STATE);
    const char *message = json_get_text(note, NOTE_MESSAGE);
    bool exited = text_equal(state, NOTE_EXITED);
    if (line->state == HOST_STATE_ENDED)
        return;
    if (text_equal(state, NOTE_READY)) {
        line->state = HOST_STATE_READY;
    } else if (exited || text_equal(state, NOTE_FAILED)) {
        AUTO(mem_free) char *cut = mem_format("%.*s", MESSAGE_LIMIT, message ? message : state);
        AUTO(mem_free) char *shown = text_printable(cut, TEXT_ONE_LINE);
        line->state = HOST_STATE_ENDED;
        berth_fail(&line->end, exited ? BERTH_REASON_SANDBOX_EXITED : BERTH_REASON_LAUNCH_FAILED,
                   "%s", shown);
    }
    pace_ports(line);
    host_advance(host);
}

static void set_tunnel(struct host *host, struct tunnel *tunnel)
{
    struct line *line = &host->line;
    tunnel_close(line->tunnel);
    line->tunnel = tunnel;
    line->told_job = line->told_run = line->gone = false;
    line->down_since_ms = actor_now(host->self);
    pace_ports(line);
    host->record.online = tunnel != NULL;
    host->edits++;
    host_advance(host);
}

/* Keeping it alive now tells at once of a sandbox that has gone. */
static void on_ended(void *user, const char *why)
{
    struct host *host = user;
    actor_log(host->self, "its tunnel is down: %s", why);
    host->keep_alive_ms = 0;
    set_tunnel(host, NULL);
}

/* The latest wins: a host knows of a cut connection long before the service may. */
static void on_arrival(void *user, int fd)
{
    static const struct tunnel_events events = {.note = on_note, .ended = on_ended};
    struct host *host = user;
    struct stream *stream = stream_open(actor_loop(host->self), fd);
    if (stream != NULL)
        set_tunnel(host, tunnel_start(actor_loop(host->self), stream, &events, host));
}

int line_open_door(struct host *host, struct berth_error *err)
{
    host->line.door = listen_at(host, DOOR, on_arrival, host, err);
    if (host->line.door == NULL)
        return -1;
    host->line.down_since_ms = actor_now(host->self);
    free(host->record.address);
    host->record.address = socket_path(host, DOOR);
    host->edits++;
    return 0;
}

/* A failure is this machine's, such as a full disk, and so no reason to give the work up. */
void line_reopen_door(struct host *host)
{
    struct line *line = &host->line;
    AUTO(berth_error_clear) struct berth_error err = {0};
    if (line->door != NULL || !host_is_due(host, line->door_retry_ms) ||
        line_open_door(host, &err) == 0)
        return;
    actor_log(host->self, "its sandbox cannot dial back: %s; it will try again", err.message);
    int64_t pause_ms = backoff_ms(++line->door_failures, DOOR_RETRY_FIRST_MS, DOOR_RETRY_MOST_MS);
    line->door_retry_ms = actor_now(host->self) + pause_ms;
    host_wake(host);
}

bool line_is_lost(struct host *host)
{
    const struct line *line = &host->line;
    if (line->tunnel != NULL)
        return false;
    int64_t patience_ends_ms = line->down_since_ms + 1000 * host->record.reconnect_s;
    return line->gone || (line->door != NULL && host_is_due(host, patience_ends_ms));
}

void line_close(struct host *host)
{
    struct line *line = &host->line;
    line_close_ports(host);
    stop_listening(host, DOOR, line->door);
    tunnel_close(line->tunnel);
    stream_close(line->log);
    berth_error_clear(&line->end);
    *line = (struct line){0};
}
