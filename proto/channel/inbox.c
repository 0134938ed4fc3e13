#include "proto/channel/inbox.h"

void channel_inbox_add(struct channel_inbox *inbox, const char *bytes, size_t length)
{
    buf_consume(&inbox->bytes, inbox->used);
    inbox->used = 0;
    buf_add(&inbox->bytes, bytes, length);
}

int channel_inbox_take(struct channel_inbox *inbox, struct channel_frame *frame,
                       struct berth_error *err)
{
    size_t length;
    const char *rest = channel_inbox_rest(inbox, &length);
    ssize_t used = channel_decode(rest, length, inbox->sender, frame, err);
    if (used <= 0)
        return (int)used;
    inbox->used += (size_t)used;
    return 1;
}

const char *channel_inbox_rest(const struct channel_inbox *inbox, size_t *length)
{
    *length = inbox->bytes.length - inbox->used;
    return buf_text(&inbox->bytes) + inbox->used;
}

void channel_inbox_free(struct channel_inbox *inbox)
{
    buf_free(&inbox->bytes);
    inbox->used = 0;
}
