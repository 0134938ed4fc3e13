/* Boxlite's two formats that are not JSON. Pure. */
#pragma once

#include "actors/launcher/providers/provider.h"
#include "runtime/http/websocket/frame.h"

enum {
    ATTACHMENT_LIMIT = 1 << 20 /* Of a message, and of all the output. */
};

/* Reads the WebSocket of a command. Its owner sets `result`, and zeroes the rest. */
struct attachment {
    struct provider_result *result;
    struct websocket_reader reader;
    bool exited;
    const char *fault; /* Why no more can be read, if the command has not exited. Static. */
};

/* Returns whether it wants more. */
bool attachment_read(struct attachment *attachment, const char *bytes, size_t length);
void attachment_free(struct attachment *attachment);

/* Appends a tar archive of one file. `name` is short, and `content` is under 8 GiB. */
void tar_write_one(struct buf *out, const char *name, const struct buf *content);
