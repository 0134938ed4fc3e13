/* Reading what E2B answers. Pure. */
#pragma once

#include "actors/launcher/providers/provider.h"

/* Appends a message as the Connect protocol frames it. */
void envd_write_message(struct buf *out, const json_t *message);
/* Reads the whole stream that answers envd's process.Process/Start. */
int envd_read_run(const char *bytes, size_t length, struct provider_result *result,
                  struct berth_error *err);

/* The account's cap on a lifetime, in seconds, if that is what a refusal names; or else 0. */
int64_t e2b_read_cap(const char *refusal);
