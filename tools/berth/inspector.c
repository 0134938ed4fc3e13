#include "tools/berth/inspector.h"

#include <poll.h>
#include <sys/socket.h>

#include "actors/service/files.h"
#include "proto/api/error.h"
#include "runtime/base/fd.h"
#include "runtime/io/socket.h"
#include "tools/berth/client.h"
#include "tools/berth/output.h"

const struct flag debug_socket_flag = {
    "socket",
    .value = "PATH",
    .help = "The debug socket of a program that embeds berth's actors",
};

static int connect_to(struct inspector *inspector, const char *path, const char *hint,
                      struct berth_error *err)
{
    AUTO(fd_close) int fd = socket_connect_unix(path, err);
    if (fd < 0)
        return berth_fail_context(err, "%s", hint);
    inspector->socket = fdopen(fd, "r");
    if (inspector->socket == NULL)
        return berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot read %s", path);
    fd_take(&fd);
    return 0;
}

int inspector_open(struct inspector *inspector, const struct args *args, struct berth_error *err)
{
    if (args_has(args, &debug_socket_flag))
        return connect_to(inspector, args_text(args, &debug_socket_flag, NULL),
                          "--socket must name a running program's debug socket", err);

    AUTO(client_close) struct client client = {0};
    if (client_open(&client, err) < 0)
        return -1;
    if (client.state_dir == NULL)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "only the service's owner can inspect it; unset BERTH_URL, and run this "
                          "on its machine");

    inspector->state_dir = mem_strdup(client.state_dir);
    AUTO(mem_free) char *path = mem_format("%s/" SERVICE_DEBUG_SOCKET, client.state_dir);
    return connect_to(inspector, path, "the role reconciler serves the debug socket", err);
}

void inspector_close(struct inspector *inspector)
{
    if (inspector->socket != NULL)
        fclose(mem_take(&inspector->socket));
    mem_free(&inspector->state_dir);
}

json_t *inspector_read(struct inspector *inspector, struct berth_error *err)
{
    AUTO(mem_free) char *line = NULL;
    size_t capacity = 0;
    ssize_t length = getline(&line, &capacity, inspector->socket);
    if (length <= 0 || line[length - 1] != '\n') {
        berth_fail(err, BERTH_REASON_GONE, "the service has stopped");
        return NULL;
    }
    AUTO(json_drop) json_t *answer = json_parse(line, (size_t)length, err);
    if (json_object_get(answer, "error") == NULL)
        return mem_take(&answer);
    api_error_decode(0, line, (size_t)length, err);
    return NULL;
}

json_t *inspector_ask(struct inspector *inspector, const char *command, const char *key,
                      const char *value, struct berth_error *err)
{
    AUTO(json_drop) json_t *request = json_pack("{s:s}", "command", command);
    AUTO(buf_free) struct buf line = {0};
    json_set_text(request, key, value);
    json_write(&line, request);
    buf_add_char(&line, '\n');
    /* If this fails, the reading says why. */
    send(fileno(inspector->socket), line.data, line.length, MSG_NOSIGNAL);
    struct pollfd answer = {.fd = fileno(inspector->socket), .events = POLLIN};
    if (poll(&answer, 1, CLIENT_TIMEOUT_MS) != 0)
        return inspector_read(inspector, err);
    if (inspector->state_dir != NULL)
        client_fail_stuck(inspector->state_dir, err);
    else
        berth_fail(err, BERTH_REASON_TIMEOUT, "the debug socket did not answer in time");
    return NULL;
}

static const char *text_of(const json_t *object, const char *key)
{
    const char *text = json_get_text(object, key);
    return text != NULL ? text : "";
}

void inspector_note_silent(const json_t *answer)
{
    AUTO(strlist_free) struct strlist silent = {0};
    json_get_strlist(answer, "silent", &silent);
    for (size_t i = 0; i < silent.count; i++)
        output_note("the process %s did not answer, so its actors are missing", silent.items[i]);
}

struct actor_row *actor_rows_decode(const json_t *answer, size_t *count)
{
    const json_t *items = json_object_get(answer, "items");
    *count = json_array_size(items);
    struct actor_row *rows = mem_array(*count, sizeof *rows);
    for (size_t i = 0; i < *count; i++) {
        const json_t *item = json_array_get(items, i);
        const json_t *mailbox = json_object_get(item, "mailbox");
        rows[i] = (struct actor_row){
            .kind = text_of(item, "kind"),
            .name = text_of(item, "name"),
            .process = text_of(item, "process"),
            .state = text_of(item, "state"),
            .thread = json_get_int(item, "thread", 0),
            .restarts = json_get_int(item, "restarts", 0),
            .depth = json_get_int(mailbox, "depth", 0),
            .peak = json_get_int(mailbox, "peak", 0),
            .processed = json_get_int(mailbox, "processed", 0),
            .dropped = json_get_int(mailbox, "dropped", 0),
        };
    }
    return rows;
}
