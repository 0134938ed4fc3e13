#include <stdlib.h>

#include "actors/session/session.h"

static void request_clear(struct message *message)
{
    struct session_request *request = CONTAINER_OF(message, struct session_request, head);
    free(request->tool);
    free(request->user);
    json_decref(request->arguments);
}

const struct message_type session_request_type = {
    .name = "session.request",
    .size = sizeof(struct session_request),
    .clear = request_clear,
};

static void result_clear(struct message *message)
{
    json_decref(CONTAINER_OF(message, struct session_result, head)->result);
}

const struct message_type session_result_type = {
    .name = "session.result",
    .size = sizeof(struct session_result),
    .clear = result_clear,
};

static void progress_clear(struct message *message)
{
    free(CONTAINER_OF(message, struct session_progress, head)->text);
}

const struct message_type session_progress_type = {
    .name = "session.progress",
    .size = sizeof(struct session_progress),
    .clear = progress_clear,
};

const struct message_type session_cancel_type = {
    .name = "session.cancel",
    .size = sizeof(struct session_cancel),
    .urgent = true,
};

const struct message_type session_end_type = {
    .name = "session.end",
    .size = sizeof(struct message),
    .urgent = true,
};

static void declare_clear(struct message *message)
{
    struct session_declare *declare = CONTAINER_OF(message, struct session_declare, head);
    opening_free(&declare->opening);
    mem_free(&declare->delegation);
    json_decref(declare->claims);
}

const struct message_type session_declare_type = {
    .name = "session_declare",
    .size = sizeof(struct session_declare),
    .clear = declare_clear,
};
