#include "actors/session/tool_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/mcp/upstream.h"
#include "proto/reasons.h"
#include "runtime/base/fd.h"
#include "runtime/base/text.h"

enum {
    FORMAT_VERSION = 1,
    FILE_LIMIT = 2 * MCP_TOOL_BYTES_LIMIT,
};

static void lookup_clear(struct message *message)
{
    struct tool_cache_lookup *lookup = CONTAINER_OF(message, struct tool_cache_lookup, head);
    free(lookup->directory);
    free(lookup->name);
    free(lookup->revision);
    json_decref(lookup->tools);
    berth_error_clear(&lookup->err);
    fd_close(&lookup->fd);
}

const struct message_type tool_cache_lookup_type = {
    .name = "tool_cache_lookup",
    .size = sizeof(struct tool_cache_lookup),
    .clear = lookup_clear,
};

static enum tool_cache_outcome fail_errno(struct tool_cache_lookup *lookup)
{
    berth_fail_errno(&lookup->err, BERTH_REASON_STORE_FAILED, "%s/%s", lookup->directory,
                     lookup->name);
    return TOOL_CACHE_FAILED;
}

/* What a writer left half done does not parse, and is a miss. */
static enum tool_cache_outcome decode(struct tool_cache_lookup *lookup, const struct buf *text)
{
    AUTO(json_drop) json_t *entry = json_parse(buf_text(text), text->length, NULL);
    if (json_get_int(entry, "version", 0) > FORMAT_VERSION) {
        berth_fail(&lookup->err, BERTH_REASON_STORE_FAILED, "%s/%s was written by a newer berth",
                   lookup->directory, lookup->name);
        return TOOL_CACHE_FAILED;
    }
    json_t *tools = json_object_get(entry, "tools");
    if (!json_is_array(tools) || !text_equal(json_get_text(entry, "revision"), lookup->revision))
        return TOOL_CACHE_MISS;
    lookup->tools = json_incref(tools);
    return TOOL_CACHE_HIT;
}

static enum tool_cache_outcome read_entry(struct tool_cache_lookup *lookup)
{
    if (mkdir(lookup->directory, 0700) < 0 && errno != EEXIST)
        return fail_errno(lookup);
    AUTO(mem_free) char *path = mem_format("%s/%s", lookup->directory, lookup->name);
    lookup->fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (lookup->fd < 0)
        return fail_errno(lookup);
    if (flock(lookup->fd, LOCK_EX | LOCK_NB) < 0)
        return errno == EWOULDBLOCK ? TOOL_CACHE_BUSY : fail_errno(lookup);

    AUTO(buf_free) struct buf text = {0};
    if (fd_read_all(lookup->fd, FILE_LIMIT, &text) < 0)
        return fail_errno(lookup);
    return decode(lookup, &text);
}

static void look(void *job)
{
    struct tool_cache_lookup *lookup = job;
    lookup->outcome = read_entry(lookup);
    if (lookup->outcome != TOOL_CACHE_MISS)
        fd_close(&lookup->fd);
}

static void store(void *job)
{
    struct tool_cache_lookup *lookup = job;
    AUTO(json_drop)
    json_t *entry = json_pack("{s:i, s:s, s:O}", "version", FORMAT_VERSION, "revision",
                              lookup->revision, "tools", lookup->tools);
    AUTO(buf_free) struct buf text = {0};
    json_write(&text, entry);

    bool written = ftruncate(lookup->fd, 0) == 0 && lseek(lookup->fd, 0, SEEK_SET) == 0 &&
                   fd_write_all(lookup->fd, text.data, text.length) == 0;
    lookup->outcome = written ? TOOL_CACHE_STORED : fail_errno(lookup);
    fd_close(&lookup->fd);
}

void tool_cache_look(struct actor *self, uint64_t number, const char *directory, const char *name,
                     const char *revision)
{
    struct tool_cache_lookup *lookup = message_new(&tool_cache_lookup_type);
    lookup->number = number;
    lookup->directory = mem_strdup(directory);
    lookup->name = mem_strdup(name);
    lookup->revision = mem_strdup(revision);
    lookup->fd = -1;
    actor_work(self, look, lookup);
}

void tool_cache_store(struct actor *self, struct tool_cache_lookup *lookup, const json_t *tools)
{
    lookup->tools = json_deep_copy(tools);
    actor_work(self, store, lookup);
}
