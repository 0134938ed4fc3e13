/* Gathers a connection's bytes into frames. The zero value, with its sender set, is empty. */
#pragma once

#include "proto/channel/channel.h"

struct channel_inbox {
    enum channel_sender sender;
    struct buf bytes;
    size_t used; /* How many of them were taken as frames. */
};

/* Take every whole frame before adding more, and the inbox stays within the limits of a frame. */
void channel_inbox_add(struct channel_inbox *inbox, const char *bytes, size_t length);
/* Returns 1 with the next frame, 0 if it is not all here, or -1, as channel_decode. The frame's
 * bytes last until more are added. */
int channel_inbox_take(struct channel_inbox *inbox, struct channel_frame *frame,
                       struct berth_error *err);
/* The bytes that follow the last frame taken. */
const char *channel_inbox_rest(const struct channel_inbox *inbox, size_t *length);
void channel_inbox_free(struct channel_inbox *inbox);
