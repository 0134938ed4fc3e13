/* Changing resources. */
#pragma once

#include "actors/api/request.h"

/* A body that has been through the work pool, to be parsed and checked. */
extern const struct message_type admission_type;
void apply_on_admission(struct actor *self, void *message);

/* {kind, namespace, name, result} */
json_t *apply_describe(const struct object *object, const char *result);
/* Answers with request->result, once what has been stored is in force. */
void apply_settle(struct api_request *request);
