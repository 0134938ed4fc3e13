#include "runtime/io/splice.h"

#include <stdlib.h>

struct side {
    struct splice *splice;
    struct side *other;
    struct stream *stream;
    splice_filter_fn *filter;
    bool ended, failed;
};

struct splice {
    struct side a, b;
    splice_done *done;
    void *user;
    struct berth_error err;
    bool stirred; /* For splice_hears_a. */
};

void splice_close(struct splice *splice)
{
    if (splice == NULL)
        return;
    stream_close(splice->a.stream);
    stream_close(splice->b.stream);
    berth_error_clear(&splice->err);
    free(splice);
}

bool splice_hears_a(struct splice *splice)
{
    bool read = !splice->a.ended && stream_queued(splice->b.stream) == 0;
    bool heard = !splice->a.failed && (read || splice->stirred);
    splice->stirred = false;
    return heard;
}

void splice_filter(struct splice *splice, splice_filter_fn *filter)
{
    splice->b.filter = filter;
}

static bool is_flushed(const struct side *side)
{
    return side->failed || stream_queued(side->stream) == 0;
}

static void finish_if_over(struct splice *splice)
{
    bool over = (splice->a.ended && splice->b.ended) || splice->err.reason != NULL;
    if (!over || !is_flushed(&splice->a) || !is_flushed(&splice->b))
        return;

    AUTO(berth_error_clear) struct berth_error err = splice->err;
    splice->err = (struct berth_error){0};
    splice_done *done = splice->done;
    void *user = splice->user;
    splice_close(splice);
    if (done != NULL)
        done(user, err.reason != NULL ? &err : NULL);
}

static void on_data(void *user, const char *bytes, size_t length)
{
    struct side *side = user;
    /* Once `a` has ended, a write to it fails if its peer has left. */
    side->splice->stirred |= side == &side->splice->a || side->splice->a.ended;
    if (side->filter != NULL)
        side->filter(side->splice->user, side->other->stream, bytes, length);
    else
        stream_write(side->other->stream, bytes, length);
    if (!side->other->failed && stream_is_full(side->other->stream))
        stream_pause(side->stream);
}

static void on_end(void *user)
{
    struct side *side = user;
    side->ended = true;
    stream_end(side->other->stream);
    finish_if_over(side->splice);
}

static void on_drained(void *user)
{
    struct side *side = user;
    stream_resume(side->other->stream);
    finish_if_over(side->splice);
}

static void on_failed(void *user, const struct berth_error *err)
{
    struct side *side = user;
    side->failed = true;
    berth_fail_copy(&side->splice->err, err);
    /* The other's peer may read nothing until it has finished writing. */
    on_drained(side);
}

static const struct stream_events side_events = {
    .data = on_data,
    .end = on_end,
    .drained = on_drained,
    .failed = on_failed,
};

struct splice *splice_start(struct stream *a, struct stream *b, splice_done *done, void *user)
{
    struct splice *splice = mem_zalloc(sizeof *splice);
    *splice = (struct splice){
        .a = {.splice = splice, .other = &splice->b, .stream = a},
        .b = {.splice = splice, .other = &splice->a, .stream = b},
        .done = done,
        .user = user,
    };
    stream_start(a, &side_events, &splice->a);
    stream_start(b, &side_events, &splice->b);
    return splice;
}
