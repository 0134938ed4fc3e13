/* Read: a range of a file's lines, from a file of any size. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "proto/codegen/redact.h"
#include "runtime/base/fd.h"
#include "runtime/base/text.h"
#include "tools/codegen/worker.h"

enum {
    DEFAULT_LINES = 2000,
    MOST_LINES = 100000,
    LINE_LIMIT = 1 << 20,
    TEXT_LIMIT = 2 << 20,
    CHUNK_SIZE = 64 << 10,
};

/* A window that slides over the file. It keeps some text on both sides of the lines that are
 * shown, without which the middle of a private key would not be known for one. */
struct reader {
    struct work *work;
    const char *path;
    int fd;
    struct buf window;
    size_t at;     /* In the window, the next byte to look at. */
    uint64_t line; /* That byte's. */
    bool ended;
};

static void reader_free(struct reader *reader)
{
    fd_close(&reader->fd);
    buf_free(&reader->window);
}

/* Reads until the window has `length` bytes after `at`, or the file has no more. */
static int fill(struct reader *reader, size_t length, struct berth_error *err)
{
    while (!reader->ended && reader->window.length - reader->at < length) {
        if (reader->work->cancelled)
            return berth_fail(err, BERTH_REASON_GONE, "cancelled");
        char *room = buf_reserve(&reader->window, CHUNK_SIZE);
        ssize_t got = TEMP_FAILURE_RETRY(read(reader->fd, room, CHUNK_SIZE));
        if (got < 0)
            return berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot read %s", reader->path);
        buf_commit(&reader->window, (size_t)got);
        reader->ended = got == 0;
    }
    return 0;
}

/* Moves past the end of the line, or of the window. Returns whether the line ended. */
static bool advance(struct reader *reader)
{
    const char *text = buf_text(&reader->window);
    const char *end = memchr(text + reader->at, '\n', reader->window.length - reader->at);
    reader->at = end != NULL ? (size_t)(end + 1 - text) : reader->window.length;
    reader->line += end != NULL;
    return end != NULL;
}

static bool at_end(const struct reader *reader)
{
    return reader->at == reader->window.length;
}

static int skip_to(struct reader *reader, uint64_t line, struct berth_error *err)
{
    for (bool whole = true;; whole = advance(reader)) {
        if (at_end(reader) && reader->at > REDACT_CONTEXT) {
            buf_consume(&reader->window, reader->at - REDACT_CONTEXT);
            reader->at = REDACT_CONTEXT;
        }
        if (fill(reader, 1, err) < 0)
            return -1;
        if (at_end(reader) && line > 1)
            return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                              "offset %" PRIu64 " is past the end of %s, which has %" PRIu64
                              " lines",
                              line, reader->path, reader->line - whole);
        if (reader->line == line)
            return 0;
    }
}

static int take_line(struct reader *reader, struct berth_error *err)
{
    size_t start = reader->at;
    uint64_t line = reader->line;
    for (bool whole = false; !whole && !at_end(reader);) {
        whole = advance(reader);
        if (reader->at - start - whole > LINE_LIMIT)
            return berth_fail(err, BERTH_REASON_TOO_LARGE,
                              "line %" PRIu64 " of %s is past the limit of %d MiB; use Bash, with "
                              "head -c or cut",
                              line, reader->path, LINE_LIMIT >> 20);
        if (fill(reader, REDACT_CONTEXT, err) < 0)
            return -1;
    }
    return 0;
}

static void add_numbered(struct buf *out, const struct buf *text, uint64_t number)
{
    for (size_t at = 0; at < text->length; number++) {
        const char *line = text->data + at;
        const char *end = memchr(line, '\n', text->length - at);
        size_t length = end != NULL ? (size_t)(end - line) : text->length - at;
        buf_printf(out, "%" PRIu64 "\t", number);
        buf_add(out, line, length);
        buf_add_char(out, '\n');
        at += length + 1;
    }
}

static int show_lines(struct reader *reader, struct buf *out, struct berth_error *err)
{
    const json_t *arguments = reader->work->arguments;
    uint64_t first = argument_count(arguments, "offset", 1, INT64_MAX);
    uint64_t asked = argument_count(arguments, "limit", 0, INT64_MAX);
    uint64_t most = argument_count(arguments, "limit", DEFAULT_LINES, MOST_LINES);
    if (skip_to(reader, first, err) < 0)
        return -1;

    size_t start = reader->at;
    uint64_t count = 0;
    for (; count < most && reader->at - start < TEXT_LIMIT && !at_end(reader); count++) {
        if (take_line(reader, err) < 0)
            return -1;
    }
    AUTO(buf_free) struct buf text = {0};
    redact_add(&text, reader->window.data, reader->window.length, start, reader->at);
    add_numbered(out, &text, first);

    if (count == 0)
        reply_add_line(out, "[the file is empty]");
    else if (!text_is_utf8(text.data, text.length) || strlen(text.data) < text.length)
        reply_add_line(out, "[NUL and bytes that are not UTF-8 are shown as U+FFFD]");
    if (!at_end(reader) && count != asked)
        reply_add_line(out, "[truncated: the file goes on; read from offset %" PRIu64 "]",
                       reader->line);
    return 0;
}

static int read_file(struct work *work, struct berth_error *err)
{
    const char *path = json_get_text(work->arguments, "file_path");
    AUTO(place_free) struct place place = PLACE_NONE;
    if (workspace_find(work->workspace, path, WALK_EXISTING, &place, err) < 0)
        return -1;
    AUTO(reader_free)
    struct reader reader = {.work = work, .path = path, .fd = place_open(&place, err), .line = 1};
    if (reader.fd < 0 || show_lines(&reader, &work->text, err) < 0)
        return -1;
    workspace_mark_seen(work->workspace, &place);
    return 0;
}

void tool_read(struct mcp_call *call)
{
    worker_run(call, read_file);
}
