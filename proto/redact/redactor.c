#include "proto/redact/redactor.h"

#include <string.h>

/* Matches come in the order of their ends, but a long one may reach back over earlier ones. */
static void add_span(struct redactor *self, size_t start, size_t end)
{
    while (self->span_count > 0 && self->spans[self->span_count - 1].end >= start) {
        size_t earlier = self->spans[--self->span_count].start;
        start = earlier < start ? earlier : start;
    }
    if (self->span_count == self->span_capacity) {
        self->span_capacity = 2 * self->span_capacity + 4;
        self->spans = mem_resize(self->spans, self->span_capacity, sizeof *self->spans);
    }
    self->spans[self->span_count++] = (struct redactor_span){start, end};
}

static void find_spans(struct redactor *self, const char *bytes, size_t length)
{
    for (size_t at = 0; at < length;) {
        size_t found;
        at += matcher_scan(self->matcher, &self->state, bytes + at, length - at, &found);
        if (found > 0)
            add_span(self, self->held.length + at - found, self->held.length + at);
    }
}

static void show(struct redactor *self, const char *bytes, size_t length)
{
    if (length > 0)
        self->run = 0;
    buf_add(&self->out, bytes, length);
}

static void hide(struct redactor *self, size_t length)
{
    static const char mark[] = REDACTOR_MARK;
    if (!self->keep_length && self->run == 0)
        buf_add_text(&self->out, mark);
    if (self->keep_length) {
        char *mask = memset(buf_reserve(&self->out, length), '*', length);
        for (size_t i = 0; i < length && self->run + i < sizeof mark - 1; i++)
            mask[i] = mark[self->run + i];
        buf_commit(&self->out, length);
    }
    self->run += length;
}

/* Moves the first `count` held bytes to the output. */
static void release(struct redactor *self, size_t count)
{
    const char *text = buf_text(&self->held);
    size_t at = 0;
    size_t kept = 0;
    buf_truncate(&self->out, 0);
    for (size_t i = 0; i < self->span_count; i++) {
        struct redactor_span span = self->spans[i];
        if (span.start < count) {
            show(self, text + at, span.start - at);
            at = span.end < count ? span.end : count;
            hide(self, at - span.start);
            span.start = count;
        }
        if (span.end > count)
            self->spans[kept++] = (struct redactor_span){span.start - count, span.end - count};
    }
    show(self, text + at, count - at);
    self->span_count = kept;
    buf_consume(&self->held, count);
}

static struct redacted pass(struct redactor *self, const char *bytes, size_t length, bool last)
{
    if (self->matcher == NULL)
        return (struct redacted){bytes, length};

    find_spans(self, bytes, length);
    if (last)
        self->state = 0;
    size_t count = self->held.length + length - matcher_pending(self->matcher, self->state);
    if (self->held.length == 0 && self->span_count == 0) {
        if (count < length)
            buf_add(&self->held, bytes + count, length - count);
        if (count > 0)
            self->run = 0;
        return (struct redacted){bytes, count};
    }
    buf_add(&self->held, bytes, length);
    release(self, count);
    return (struct redacted){buf_text(&self->out), self->out.length};
}

struct redacted redactor_feed(struct redactor *redactor, const char *bytes, size_t length)
{
    return pass(redactor, bytes, length, false);
}

struct redacted redactor_finish(struct redactor *redactor, const char *bytes, size_t length)
{
    struct redacted result = pass(redactor, bytes, length, true);
    redactor->run = 0;
    return result;
}

void redactor_use(struct redactor *redactor, const struct matcher *matcher)
{
    if (matcher == redactor->matcher)
        return;
    matcher_drop(&redactor->matcher);
    redactor->matcher = matcher_hold(matcher);
    redactor->state = 0;
    const struct buf *held = &redactor->held;
    for (size_t at = 0, found; at < held->length;)
        at += matcher_scan(matcher, &redactor->state, held->data + at, held->length - at, &found);
}

void redactor_free(struct redactor *redactor)
{
    matcher_drop(&redactor->matcher);
    buf_free(&redactor->held);
    buf_free(&redactor->out);
    mem_free(&redactor->spans);
    *redactor = (struct redactor){0};
}

char *redactor_text(const struct matcher *matcher, const char *text)
{
    if (text == NULL)
        return NULL;
    AUTO(redactor_free) struct redactor redactor = {.matcher = matcher_hold(matcher)};
    struct redacted result = redactor_finish(&redactor, text, strlen(text));
    return mem_strndup(result.bytes, result.length);
}
