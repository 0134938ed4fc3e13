#include "tools/codegen/finder/finder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/codegen/ignore.h"
#include "runtime/base/fd.h"
#include "runtime/base/text.h"
#include "tools/codegen/finder/lines.h"

#define TYPE_OPTION "--type-add=chosen:"

enum {
    EXIT_INCOMPLETE = 2,
    IGNORE_FILE_LIMIT = 1 << 20,
    OPEN_FLAGS = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC,
};

struct finder {
    struct lines *lines; /* NULL to list the files. */
    struct ignore_rules ignored, globs, types;
    bool needs_glob; /* A file that no glob selects is left out. */
    bool skips_parents, reads_input;
    struct buf path; /* Absolute. It ends in a slash while it names a directory. */
    size_t start;    /* Its length where the search began. */
    int status;
};

static void finder_free(struct finder *finder)
{
    lines_free(&finder->lines);
    ignore_free(&finder->ignored);
    ignore_free(&finder->globs);
    ignore_free(&finder->types);
    buf_free(&finder->path);
}

static void complain(struct finder *finder, const char *message)
{
    fprintf(stderr, "./%s: %s\n", finder->path.data + finder->start, message);
    finder->status = EXIT_INCOMPLETE;
}

/* Of the directory that the first `length` bytes of the path name. Later files overrule earlier. */
static void read_ignore_files(struct finder *finder, size_t length)
{
    static const char *const names[] = {".git/info/exclude", ".gitignore", ".ignore", ".rgignore"};
    for (size_t i = 0; i < COUNT(names); i++) {
        AUTO(mem_free) char *path = mem_format("%.*s%s", (int)length, finder->path.data, names[i]);
        AUTO(fd_close) int fd = open(path, OPEN_FLAGS);
        AUTO(buf_free) struct buf text = {0};
        if (fd >= 0 && fd_read_all(fd, IGNORE_FILE_LIMIT, &text) == 0)
            ignore_add(&finder->ignored, buf_text(&text), length);
    }
}

/* As in ripgrep, a glob has the last word. */
static bool is_wanted(const struct finder *finder, bool is_directory)
{
    const char *path = finder->path.data;
    enum ignore_verdict glob = ignore_judge(&finder->globs, path, is_directory);
    if (glob != IGNORE_UNMATCHED)
        return glob == IGNORE_MATCHED;
    if (ignore_judge(&finder->ignored, path, is_directory) == IGNORE_MATCHED)
        return false;
    return is_directory ||
           (!finder->needs_glob && (finder->types.count == 0 ||
                                    ignore_judge(&finder->types, path, false) == IGNORE_MATCHED));
}

static void visit_file(struct finder *finder)
{
    AUTO(mem_free) char *name = mem_format("./%s", finder->path.data + finder->start);
    if (finder->lines == NULL) {
        fwrite(name, strlen(name) + 1, 1, stdout);
        return;
    }
    AUTO(berth_error_clear) struct berth_error err = {0};
    int fd = open(name, OPEN_FLAGS);
    if (fd < 0 || lines_print(finder->lines, fd, name, false, &err) < 0)
        complain(finder, fd < 0 ? strerror(errno) : err.message);
}

static int is_child(const struct dirent *entry)
{
    return !text_equal(entry->d_name, ".") && !text_equal(entry->d_name, "..");
}

static void visit_directory(struct finder *finder);

static void visit(struct finder *finder) // NOLINT(misc-no-recursion): PATH_MAX bounds it.
{
    struct stat status;
    if (lstat(finder->path.data, &status) < 0) {
        complain(finder, strerror(errno));
    } else if (S_ISREG(status.st_mode) && is_wanted(finder, false)) {
        visit_file(finder);
    } else if (S_ISDIR(status.st_mode) && is_wanted(finder, true)) {
        buf_add_char(&finder->path, '/');
        visit_directory(finder);
    }
}

static void visit_directory(struct finder *finder) // NOLINT(misc-no-recursion)
{
    size_t length = finder->path.length;
    size_t outer_rules = finder->ignored.count;
    AUTO(mem_free) struct dirent **entries = NULL;
    int count = scandir(finder->path.data, &entries, is_child, alphasort);
    if (count < 0)
        complain(finder, strerror(errno));
    read_ignore_files(finder, length);
    for (int i = 0; i < count; i++) {
        buf_add_text(&finder->path, entries[i]->d_name);
        free(entries[i]);
        visit(finder);
        buf_truncate(&finder->path, length);
    }
    ignore_truncate(&finder->ignored, outer_rules);
}

/* Any other option of ripgrep's asks for what this does anyway. */
static int read_options(struct finder *finder, char **words, struct berth_error *err)
{
    const char *pattern = NULL;
    bool ignore_case = false, first_only = false, fits = true;
    for (; *words != NULL; words++) {
        if (text_equal(*words, "--regexp") && words[1] != NULL) {
            pattern = *++words;
        } else if (text_equal(*words, "--glob") && words[1] != NULL) {
            fits &= ignore_add_choices(&finder->globs, *++words, finder->start);
            finder->needs_glob |= **words != '!';
        } else if (text_starts_with(*words, TYPE_OPTION)) {
            fits &= ignore_add_choices(&finder->types, *words + strlen(TYPE_OPTION), finder->start);
        } else {
            ignore_case |= text_equal(*words, "--ignore-case");
            first_only |= text_equal(*words, "--max-count=1");
            finder->skips_parents |= text_equal(*words, "--no-ignore-parent");
            finder->reads_input |= text_equal(*words, "-");
        }
    }
    if (!fits)
        return berth_fail(err, BERTH_REASON_TOO_LARGE, "the glob has too many choices");
    if (pattern != NULL)
        finder->lines = lines_new(pattern, ignore_case, first_only, err);
    return pattern != NULL && finder->lines == NULL ? -1 : 0;
}

static int find(struct finder *finder, char **arguments, struct berth_error *err)
{
    AUTO(mem_free) char *here = getcwd(NULL, 0);
    if (here == NULL)
        return berth_fail_errno(err, BERTH_REASON_INTERNAL, "the directory cannot be named");
    buf_printf(&finder->path, "%s/", here);
    finder->start = finder->path.length;
    if (read_options(finder, arguments, err) < 0)
        return -1;
    if (finder->reads_input && finder->lines != NULL)
        return lines_print(finder->lines, STDIN_FILENO, "<stdin>", true, err);

    for (size_t length = 1; !finder->skips_parents && length < finder->start; length++)
        if (finder->path.data[length - 1] == '/')
            read_ignore_files(finder, length);
    visit_directory(finder);
    return 0;
}

static int run(char **arguments)
{
    AUTO(finder_free) struct finder finder = {0};
    AUTO(berth_error_clear) struct berth_error err = {0};
    if (find(&finder, arguments, &err) == 0)
        return finder.status;
    fprintf(stderr, "%s\n", err.message);
    return EXIT_INCOMPLETE;
}

/* Handlers at exit are skipped, since a sanitizer's cannot work under a sandbox's filter. */
void finder_main(char **arguments)
{
    int status = run(arguments);
    _exit(fflush(stdout) == 0 ? status : EXIT_INCOMPLETE);
}
