#include "proto/spawn/spawn.h"

#include <string.h>

#include "runtime/base/text.h"

static const char *const type_names[] = {
    [SPAWN_STRAY] = "stray", [SPAWN_START] = "start", [SPAWN_STOP] = "stop",
    [SPAWN_OPEN] = "open",   [SPAWN_READY] = "ready", [SPAWN_LOG] = "log",
    [SPAWN_ENDED] = "ended",
};

void spawn_encode(struct buf *out, const struct spawn_message *message)
{
    AUTO(json_drop) json_t *json = json_object();
    json_set_text(json, "type", type_names[message->type]);
    json_set_text(json, "id", message->id);
    json_set_text(json, "reason", message->cause.reason);
    json_set_text(json, "message", message->cause.message);
    json_set_text(json, "limits", message->limits.summary);
    if (message->limits.complete)
        json_object_set_new(json, "complete", json_true());
    if (message->type == SPAWN_START)
        json_object_set_new(json, "job", spawn_job_encode(&message->job));
    json_object_set_new(json, "length", json_integer((json_int_t)message->length));

    json_write(out, json);
    buf_add_char(out, '\n');
    if (message->length > 0)
        buf_add(out, message->bytes, message->length);
}

/* False unless the message has all that its type needs. */
static bool decode_line(const json_t *json, struct spawn_message *message)
{
    for (size_t type = 0; type < COUNT(type_names); type++) {
        if (text_equal(type_names[type], json_get_text(json, "type")))
            message->type = (enum spawn_type)type;
    }
    message->id = mem_strdup(json_get_text(json, "id"));
    message->cause.reason = mem_strdup(json_get_text(json, "reason"));
    message->cause.message = mem_strdup(json_get_text(json, "message"));
    message->limits.summary = mem_strdup(json_get_text(json, "limits"));
    message->limits.complete = json_get_bool(json, "complete", false);
    message->length = (size_t)json_get_int(json, "length", 0);

    switch (message->type) {
    case SPAWN_STRAY:
        return false;
    case SPAWN_OPEN:
        return message->limits.summary != NULL;
    case SPAWN_START:
        return message->id != NULL && spawn_job_decode(json_object_get(json, "job"), &message->job);
    case SPAWN_ENDED:
        return message->id != NULL && message->cause.reason != NULL &&
               message->cause.message != NULL;
    default:
        return message->id != NULL;
    }
}

size_t spawn_decode(const char *bytes, size_t length, struct spawn_message *message)
{
    const char *end = length > 0 ? memchr(bytes, '\n', length) : NULL;
    if (end == NULL)
        return 0;
    size_t line = (size_t)(end - bytes);

    AUTO(json_drop) json_t *json = json_parse(bytes, line, NULL);
    if (json == NULL || !decode_line(json, message)) {
        spawn_message_free(message);
        *message = (struct spawn_message){.type = SPAWN_STRAY, .bytes = bytes, .length = line};
        return line + 1;
    }
    message->bytes = end + 1;
    return message->length < length - line ? line + 1 + message->length : 0;
}

void spawn_message_free(struct spawn_message *message)
{
    mem_free(&message->id);
    mem_free(&message->limits.summary);
    spawn_job_free(&message->job);
    berth_error_clear(&message->cause);
}

char *spawn_run_dir(const char *state_dir, const char *launcher)
{
    return mem_format("%s/run/%s", state_dir, launcher);
}

char *spawn_socket_path(const char *run_dir, const char *id, uint16_t port)
{
    return mem_format("%s/%s.%u", run_dir, id, port);
}
