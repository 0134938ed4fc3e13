/* Write and Edit. Either one replaces a file whole, or leaves it as it was. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "proto/codegen/redact.h"
#include "proto/limits.h"
#include "runtime/base/fd.h"
#include "runtime/base/random.h"
#include "tools/codegen/worker.h"

enum {
    EDIT_LIMIT = LIMIT_MCP_MESSAGE,
    NEW_FILE_MODE = 0644,
};

static int fill_file(int fd, const struct place *place, const char *bytes, size_t length)
{
    /* Only root can keep another user's ownership; anyone else's new file stays their own. */
    if (place->exists && geteuid() == 0 &&
        fchown(fd, place->status.st_uid, place->status.st_gid) < 0 && errno != EPERM &&
        errno != EINVAL)
        return -1;
    mode_t mode = place->exists ? place->status.st_mode & ACCESSPERMS : NEW_FILE_MODE;
    return fd_write_all(fd, bytes, length) < 0 || fchmod(fd, mode) < 0 ? -1 : fsync(fd);
}

static int replace_file(const struct place *place, const char *bytes, size_t length,
                        struct berth_error *err)
{
    AUTO(mem_free) char *unique = random_hex(8);
    AUTO(mem_free) char *temporary = mem_format(".berth-%s.tmp", unique);
    AUTO(fd_close)
    int fd = openat(place->dir, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd >= 0 && fill_file(fd, place, bytes, length) == 0 &&
        renameat(place->dir, temporary, place->dir, place->name) == 0)
        return 0;

    berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot write %s", place->path);
    if (fd >= 0)
        unlinkat(place->dir, temporary, 0);
    return -1;
}

/* Checks that a file may be changed, and reads it into `content` unless that is NULL. */
static int open_seen(struct workspace *workspace, const struct place *place, struct buf *content,
                     struct berth_error *err)
{
    AUTO(fd_close) int fd = place_open(place, err);
    if (fd < 0)
        return -1;
    if (!workspace_has_seen(workspace, place))
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "%s exists and has not been read; Read it first", place->path);
    if (content == NULL || fd_read_all(fd, EDIT_LIMIT, content) == 0)
        return 0;
    if (errno == EFBIG)
        return berth_fail(err, BERTH_REASON_TOO_LARGE, "%s is past the limit of %d MiB; use Bash",
                          place->path, EDIT_LIMIT >> 20);
    return berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot read %s", place->path);
}

static int write_file(struct work *work, struct berth_error *err)
{
    const char *path = json_get_text(work->arguments, "file_path");
    const char *content = json_get_text(work->arguments, "content");
    bool has_marks = strstr(content, REDACT_MARK) != NULL;
    AUTO(place_free) struct place place = PLACE_NONE;
    AUTO(buf_free) struct buf before = {0};
    if (workspace_find(work->workspace, path, WALK_CREATING, &place, err) < 0 ||
        (place.exists && open_seen(work->workspace, &place, has_marks ? &before : NULL, err) < 0))
        return -1;

    const char *lost = redact_overwritten(&before, content);
    if (lost != NULL)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "%s holds a secret that is shown as " REDACT_MARK "%s], and this would "
                          "put the mark in its place; use Edit on the text around it",
                          path, lost);
    if (replace_file(&place, content, strlen(content), err) < 0)
        return -1;
    workspace_mark_seen(work->workspace, &place);
    reply_add_line(&work->text, "wrote %zu bytes to %s", strlen(content), path);
    if (has_marks)
        reply_add_line(&work->text, "[" REDACT_MARK "...] was written as it is, not as a secret]");
    return 0;
}

/* Replaces every match, unless the result passes the limit. Returns the number of matches. */
static size_t substitute(const struct buf *text, const char *old, const char *new, struct buf *out)
{
    size_t old_length = strlen(old), new_length = strlen(new), count = 0;
    const char *at = buf_text(text), *end = at + text->length;
    for (const char *match; (match = memmem(at, (size_t)(end - at), old, old_length)) != NULL;) {
        if (out->length <= EDIT_LIMIT) {
            buf_add(out, at, (size_t)(match - at));
            buf_add(out, new, new_length);
        }
        at = match + old_length;
        count++;
    }
    buf_add(out, at, (size_t)(end - at));
    return count;
}

static const char *why_no_match(const struct buf *text, const char *old)
{
    if (strstr(old, REDACT_MARK) != NULL)
        return "a " REDACT_MARK "...] mark is not in the file, so match the text beside it";
    if (strchr(old, '\n') != NULL && strchr(old, '\r') == NULL &&
        strstr(buf_text(text), "\r\n") != NULL)
        return "the file's lines end in \\r\\n";
    return "it must match exactly, white space included";
}

static int edit_file(struct work *work, struct berth_error *err)
{
    const char *path = json_get_text(work->arguments, "file_path");
    const char *old = json_get_text(work->arguments, "old_string");
    const char *new = json_get_text(work->arguments, "new_string");
    if (old[0] == '\0')
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "old_string is empty; to make a file, use Write");
    AUTO(place_free) struct place place = PLACE_NONE;
    AUTO(buf_free) struct buf before = {0};
    if (workspace_find(work->workspace, path, WALK_EXISTING, &place, err) < 0 ||
        open_seen(work->workspace, &place, &before, err) < 0)
        return -1;

    AUTO(buf_free) struct buf after = {0};
    size_t count = substitute(&before, old, new, &after);
    if (count == 0)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "old_string is not found in %s: %s", path,
                          why_no_match(&before, old));
    if (count > 1 && !json_get_bool(work->arguments, "replace_all", false))
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "old_string matches %zu times in %s; add neighbouring text to make it "
                          "unique, or set replace_all",
                          count, path);
    if (after.length > EDIT_LIMIT)
        return berth_fail(err, BERTH_REASON_TOO_LARGE, "%s would grow past the limit of %d MiB",
                          path, EDIT_LIMIT >> 20);
    if (replace_file(&place, buf_text(&after), after.length, err) < 0)
        return -1;
    reply_add_line(&work->text, "replaced %zu occurrence%s in %s", count, count == 1 ? "" : "s",
                   path);
    return 0;
}

static int in_turn(struct work *work, work_fn *change, struct berth_error *err)
{
    pthread_mutex_lock(&work->workspace->writing);
    int result =
        work->cancelled ? berth_fail(err, BERTH_REASON_GONE, "cancelled") : change(work, err);
    pthread_mutex_unlock(&work->workspace->writing);
    return result;
}

static int write_in_turn(struct work *work, struct berth_error *err)
{
    return in_turn(work, write_file, err);
}

static int edit_in_turn(struct work *work, struct berth_error *err)
{
    return in_turn(work, edit_file, err);
}

void tool_write(struct mcp_call *call)
{
    worker_run(call, write_in_turn);
}

void tool_edit(struct mcp_call *call)
{
    worker_run(call, edit_in_turn);
}
