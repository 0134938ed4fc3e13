/* Glob: of the files that ripgrep would search, those that match a pattern. */
#include <stdlib.h>
#include <string.h>

#include "proto/codegen/glob.h"
#include "runtime/base/text.h"
#include "tools/codegen/search.h"

enum {
    DEFAULT_LIMIT = 100,
    LARGEST_LIMIT = 5000,
    PATTERN_LIMIT = 1024,
};

struct match {
    char *path;
    struct timespec modified;
};

struct glob {
    struct search search;
    const char *pattern;
    bool anchored; /* The pattern began with a directory, even if it has no slash now. */
    size_t limit, count, total;
    struct match matches[]; /* Room for twice the limit. */
};

static int newest_first(const void *left, const void *right)
{
    const struct match *a = left, *b = right;
    if (a->modified.tv_sec != b->modified.tv_sec)
        return a->modified.tv_sec > b->modified.tv_sec ? -1 : 1;
    if (a->modified.tv_nsec != b->modified.tv_nsec)
        return a->modified.tv_nsec > b->modified.tv_nsec ? -1 : 1;
    return strcmp(a->path, b->path);
}

static void keep_newest(struct glob *glob)
{
    qsort(glob->matches, glob->count, sizeof(*glob->matches), newest_first);
    while (glob->count > glob->limit)
        mem_free(&glob->matches[--glob->count].path);
}

static bool on_file(struct search *search, struct buf *name)
{
    struct glob *glob = CONTAINER_OF(search, struct glob, search);
    const char *pattern = glob->pattern;
    const char *path = name->data + (text_starts_with(name->data, "./") ? 2 : 0);
    if (glob->anchored && strchr(pattern, '/') == NULL && strchr(path, '/') != NULL)
        return true;
    AUTO(place_free) struct place place = PLACE_NONE;
    if (!glob_matches(pattern, path) || search_find(search, name->data, &place) < 0)
        return true;

    if (glob->count == 2 * glob->limit)
        keep_newest(glob);
    glob->matches[glob->count++] =
        (struct match){text_printable(place.path, TEXT_ONE_LINE), place.status.st_mtim};
    glob->total++;
    return true;
}

static void on_finish(struct search *search, struct buf *text)
{
    struct glob *glob = CONTAINER_OF(search, struct glob, search);
    keep_newest(glob);
    for (size_t i = 0; i < glob->count; i++) {
        reply_add_line(text, "%s", glob->matches[i].path);
        mem_free(&glob->matches[i].path);
    }
    if (glob->total > glob->count)
        reply_add_line(text, "[truncated: these are the newest %zu of %zu files]", glob->count,
                       glob->total);
    if (glob->total == 0 && strchr(glob->pattern, '{') != NULL)
        reply_add_line(text,
                       "[no match: braces are plain characters here, so ask for each choice]");
}

/* Skips a start that only names the directory being searched. */
static const char *relative_pattern(const struct mcp_call *call, const char *pattern)
{
    const struct workbench *workbench = call->context;
    const char *base = json_get_text(call->arguments, "path");
    if (base == NULL || base[0] == '\0')
        base = workbench->workspace.path;
    if (base[0] == '/' && text_starts_with(pattern, base) && pattern[strlen(base)] == '/')
        return pattern + strlen(base) + 1;
    return text_starts_with(pattern, "./") ? pattern + 2 : pattern;
}

void tool_glob(struct mcp_call *call)
{
    const char *given = json_get_text(call->arguments, "pattern");
    const char *pattern = relative_pattern(call, given);
    if (pattern[0] == '\0' || strlen(pattern) > PATTERN_LIMIT) {
        reply_error(call, "pattern must have 1 to %d bytes", PATTERN_LIMIT);
        return;
    }
    if (pattern[0] == '/' || text_starts_with(pattern, "../")) {
        reply_error(
            call, "pattern must be relative to the directory that is searched; name that in path");
        return;
    }
    size_t limit = argument_count(call->arguments, "limit", DEFAULT_LIMIT, LARGEST_LIMIT);
    struct glob *glob = mem_zalloc(sizeof(*glob) + 2 * limit * sizeof(*glob->matches));
    glob->search = (struct search){.terminator = '\0', .record = on_file, .finish = on_finish};
    glob->pattern = pattern;
    glob->anchored = pattern != given;
    glob->limit = limit;

    AUTO(strlist_free) struct strlist options = {0};
    strlist_add(&options, "--files");
    search_run(&glob->search, call, &options, false);
}
