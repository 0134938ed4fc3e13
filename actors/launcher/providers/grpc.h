/* What gRPC puts in HTTP/2's bodies and trailers. Pure. */
#pragma once

#include "proto/protobuf.h"
#include "runtime/base/error.h"

/* Appends a message behind its five-byte prefix. */
void grpc_add_message(struct buf *body, const struct buf *message);
/* Moves `body` past its first message. False, and nothing moves, at its end, or if that message is
 * cut short, compressed or not valid. */
bool grpc_next_message(struct protobuf *body, struct protobuf *out);

/* Judges a whole answer by its `grpc-status` and `grpc-message`, either of which may be NULL, and
 * its body. Reasons: those of provider_send, Timeout, Gone (no status) and BadAnswer. */
int grpc_check_answer(const char *status, const char *message, struct protobuf body,
                      struct berth_error *err);
