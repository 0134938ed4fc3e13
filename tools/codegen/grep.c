/* Grep. In every mode ripgrep's records are NAME\0LINE:OFFSET:TEXT, and one counts only if the
 * workspace's file has that text there. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/base/fd.h"
#include "runtime/base/text.h"
#include "tools/codegen/search.h"

enum {
    TEXT_LIMIT = 256 << 10,
    LINE_LIMIT = 2000,
};

enum mode {
    MODE_CONTENT,
    MODE_FILES,
    MODE_COUNT,
};

struct grep {
    struct search search;
    enum mode mode;
    uint64_t lines_left;
    struct buf text;
    size_t unconfirmed;

    /* The file of the last record: ripgrep's name for it, ours, and a descriptor or -1. */
    char *name, *path;
    int fd;
    size_t count; /* Of its matches so far, in MODE_COUNT. */
};

static void open_file(struct grep *grep, const char *name)
{
    if (text_equal(grep->name, name))
        return;
    mem_set(&grep->name, name);
    mem_free(&grep->path);
    fd_close(&grep->fd);
    AUTO(place_free) struct place place = PLACE_NONE;
    if (search_find(&grep->search, name, &place) < 0)
        return;
    grep->fd = place_open(&place, NULL);
    grep->path = text_printable(place.path, TEXT_ONE_LINE);
}

static bool file_has(int fd, off_t offset, const char *bytes, size_t length)
{
    AUTO(mem_free) char *found = mem_zalloc(length + 1);
    return pread(fd, found, length, offset) == (ssize_t)length && memcmp(found, bytes, length) == 0;
}

static bool add_match(struct grep *grep, const char *fields, const char *end)
{
    char *at = NULL;
    long long line = strtoll(fields, &at, 10);
    if (*at != ':')
        return false;
    off_t offset = strtoll(at + 1, &at, 10);
    if (*at++ != ':' || !file_has(grep->fd, offset, at, (size_t)(end - at)))
        return false;

    if (grep->count == 0)
        grep->lines_left--;
    if (grep->mode == MODE_COUNT) {
        grep->count++;
    } else if (grep->mode == MODE_FILES) {
        reply_add_line(&grep->text, "%s", grep->path);
    } else {
        size_t length = (size_t)(end - at);
        buf_printf(&grep->text, "%s:%lld:", grep->path, line);
        bool whole = reply_add_start(&grep->text, at, length, LINE_LIMIT) == length;
        buf_add_text(&grep->text, whole ? "\n" : " [truncated: the line goes on]\n");
    }
    return true;
}

static void end_count(struct grep *grep)
{
    if (grep->count > 0)
        reply_add_line(&grep->text, "%s:%zu", grep->path, grep->count);
    grep->count = 0;
}

static bool on_record(struct search *search, struct buf *record)
{
    struct grep *grep = CONTAINER_OF(search, struct grep, search);
    size_t name_length = strlen(record->data);
    if (name_length == record->length) { /* A remark about a binary file. */
        if (S_ISREG(search->start.status.st_mode))
            reply_add_line(&grep->text, "[the file is binary, and matches]");
        return true;
    }
    if (!text_equal(grep->name, record->data))
        end_count(grep);
    if (grep->count == 0 && (grep->lines_left == 0 || grep->text.length >= TEXT_LIMIT)) {
        reply_add_line(&grep->text, "[truncated: there are more matches]");
        return false;
    }
    open_file(grep, record->data);
    if (grep->fd < 0 ||
        !add_match(grep, record->data + name_length + 1, record->data + record->length))
        grep->unconfirmed++;
    return true;
}

static void on_finish(struct search *search, struct buf *text)
{
    struct grep *grep = CONTAINER_OF(search, struct grep, search);
    end_count(grep);
    *text = grep->text;
    if (grep->unconfirmed > 0)
        reply_add_line(text,
                       "[%zu matches are left out: their files changed meanwhile, or have a line "
                       "break in their names]",
                       grep->unconfirmed);
    mem_free(&grep->name);
    mem_free(&grep->path);
    fd_close(&grep->fd);
}

/* As two words: from NAME=VALUE, ripgrep 13 strips the equals signs that a value starts with. */
static void add_option(struct strlist *options, const char *name, const char *value)
{
    strlist_add(options, name);
    strlist_add(options, value);
}

/* What ripgrep's --glob selects is searched even if .gitignore names it. A file type has no such
 * effect, but it can only describe a base name. */
static void add_glob(struct strlist *options, const char *glob)
{
    const char *name = text_starts_with(glob, "**/") ? glob + strlen("**/") : glob;
    if (name[0] == '!' || strpbrk(name, "/:") != NULL) {
        add_option(options, "--glob", glob);
    } else if (name[0] != '\0') {
        strlist_addf(options, "--type-add=chosen:%s", name);
        strlist_add(options, "--type=chosen");
    }
}

void tool_grep(struct mcp_call *call)
{
    const char *mode = json_get_text(call->arguments, "output_mode");
    const char *glob = json_get_text(call->arguments, "glob");
    struct grep *grep = mem_zalloc(sizeof(*grep));
    *grep = (struct grep){
        .search = {.terminator = '\n', .record = on_record, .finish = on_finish},
        .lines_left = argument_count(call->arguments, "head_limit", TEXT_LIMIT, TEXT_LIMIT),
        .fd = -1,
    };
    if (text_equal(mode, "count"))
        grep->mode = MODE_COUNT;
    else if (text_equal(mode, "files_with_matches"))
        grep->mode = MODE_FILES;

    AUTO(strlist_free) struct strlist options = {0};
    add_option(&options, "--regexp", json_get_text(call->arguments, "pattern"));
    strlist_add(&options, "--with-filename");
    strlist_add(&options, "--encoding=none"); /* Offsets must be the file's own. */
    strlist_add(&options, "--line-number");
    strlist_add(&options, "--byte-offset");
    if (grep->mode == MODE_FILES)
        strlist_add(&options, "--max-count=1");
    if (json_get_bool(call->arguments, "case_insensitive", false))
        strlist_add(&options, "--ignore-case");
    if (glob != NULL)
        add_glob(&options, glob);
    search_run(&grep->search, call, &options, true);
}
