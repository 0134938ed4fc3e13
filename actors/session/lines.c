#include "actors/session/lines.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "proto/limits.h"

enum {
    TAIL_LENGTH = 256
};

struct mcp_lines {
    struct stream *input;
    struct stream *output; /* NULL while it closes. */
    struct mcp_session *session;
    struct mcp_sink sink;
    size_t window, outstanding;
    mcp_lines_ended *ended; /* NULL once it has been called. */
    void *user;

    struct buf line;
    bool paused, input_ended;
};

static void write_line(struct mcp_lines *lines, const struct buf *text)
{
    char line_feed = '\n';
    const struct iovec parts[] = {{text->data, text->length}, {&line_feed, 1}};
    stream_write_parts(lines->output, parts, COUNT(parts));
}

static bool has_room(const struct mcp_lines *lines)
{
    return lines->outstanding < lines->window && !stream_is_full(lines->output);
}

static void report_end(struct mcp_lines *lines, int cause)
{
    mcp_lines_ended *ended = lines->ended;
    lines->ended = NULL;
    if (ended != NULL)
        ended(lines->user, cause);
}

static void go_on(void *user)
{
    struct mcp_lines *lines = user;
    if (lines->paused && has_room(lines)) {
        lines->paused = false;
        stream_resume(lines->input);
    }
    if (lines->input_ended && lines->outstanding == 0) {
        lines->input_ended = false;
        stream_end(lines->output);
    }
}

/* Progress is only a hint, so a client that lags goes without. */
static void on_notify(struct mcp_sink *sink, const struct buf *text)
{
    struct mcp_lines *lines = CONTAINER_OF(sink, struct mcp_lines, sink);
    if (!stream_is_full(lines->output))
        write_line(lines, text);
}

static void on_answer(struct mcp_sink *sink, const struct buf *text, UNUSED int refusal)
{
    struct mcp_lines *lines = CONTAINER_OF(sink, struct mcp_lines, sink);
    if (lines->output == NULL)
        return;
    if (text != NULL)
        write_line(lines, text);
    lines->outstanding--;
    go_on(lines);
}

/* A line that is too long loses its middle, and is still too long. Its end is kept since the
 * refusal needs the id, which many clients write last. */
static void add_to_line(struct mcp_lines *lines, const char *bytes, size_t length)
{
    struct buf *line = &lines->line;
    buf_add(line, bytes, length);
    if (line->length <= LIMIT_MCP_MESSAGE + TAIL_LENGTH)
        return;
    memmove(line->data + LIMIT_MCP_MESSAGE, line->data + line->length - TAIL_LENGTH, TAIL_LENGTH);
    buf_truncate(line, LIMIT_MCP_MESSAGE + TAIL_LENGTH);
}

static void end_line(struct mcp_lines *lines)
{
    AUTO(buf_free) struct buf line = lines->line;
    lines->line = (struct buf){0};
    if (line.length <= LIMIT_MCP_MESSAGE && strspn(buf_text(&line), " \t\r") == line.length)
        return;
    lines->outstanding++;
    mcp_session_receive(lines->session, line.data, line.length, &lines->sink);
}

static void on_data(void *user, const char *bytes, size_t length)
{
    struct mcp_lines *lines = user;
    const char *end = bytes + length;
    while (bytes < end && has_room(lines)) {
        const char *line_feed = memchr(bytes, '\n', (size_t)(end - bytes));
        add_to_line(lines, bytes, (size_t)((line_feed != NULL ? line_feed : end) - bytes));
        if (line_feed == NULL)
            return;
        end_line(lines);
        bytes = line_feed + 1;
    }
    if (bytes < end) {
        lines->paused = true;
        stream_pause(lines->input);
        stream_unread(lines->input, bytes, (size_t)(end - bytes));
    }
}

static void on_end(void *user)
{
    struct mcp_lines *lines = user;
    end_line(lines);
    lines->input_ended = true;
    go_on(lines);
}

static void on_failed(void *user, UNUSED const struct berth_error *err)
{
    report_end(user, EIO);
}

static void on_output_refused(void *user, const char *bytes, UNUSED size_t length)
{
    report_end(user, (unsigned char)bytes[0]);
}

static void on_output_written(void *user)
{
    report_end(user, 0);
}

struct mcp_lines *mcp_lines_start(struct stream *input, struct stream *output,
                                  struct mcp_session *session, size_t window,
                                  mcp_lines_ended *ended, void *user)
{
    static const struct stream_events input_events = {on_data, on_end, .failed = on_failed};
    static const struct stream_events output_events = {on_output_refused, on_output_written, go_on,
                                                       on_failed};
    struct mcp_lines *lines = mem_zalloc(sizeof *lines);
    *lines = (struct mcp_lines){
        .input = input,
        .output = output,
        .session = session,
        .sink = {on_notify, on_answer},
        .window = window,
        .ended = ended,
        .user = user,
    };
    stream_start(input, &input_events, lines);
    stream_start(output, &output_events, lines);
    return lines;
}

void mcp_lines_close(struct mcp_lines *lines)
{
    if (lines == NULL)
        return;
    stream_close(lines->input);
    stream_close(mem_take(&lines->output));
    mcp_session_close(lines->session);
    buf_free(&lines->line);
    free(lines);
}
