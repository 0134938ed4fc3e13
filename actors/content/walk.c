#include "actors/content/walk.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/base/fd.h"
#include "runtime/base/text.h"

enum {
    HELD_LEVELS = 16, /* A deeper directory is closed while the walk is below it. */
    SHOWN_END = 200,  /* How much is shown of each end of a long path. */
};

/* An open file or directory, and the permissions that were lent to get at it. */
struct opened {
    int fd;
    struct stat stat; /* Before the loan. */
    mode_t lent;
};

struct level {
    struct level *up;
    struct opened dir;
    const char *name;
    size_t depth, path_length;
    struct strlist names;
    size_t next;
};

struct walk {
    const struct walk_visitor *visitor;
    void *context;
    int top_parent;
    struct level *level;
    struct buf path;
};

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* A directory that changes while it is read may give a name twice. */
static void sort_unique(struct strlist *names)
{
    if (names->count < 2)
        return;
    qsort(names->items, names->count, sizeof *names->items, compare_names);
    size_t kept = 1;
    for (size_t i = 1; i < names->count; i++) {
        char *name = mem_take(&names->items[i]);
        if (strcmp(name, names->items[kept - 1]) != 0)
            names->items[kept++] = name;
        else
            free(name);
    }
    names->count = kept;
}

int walk_list(int dir, struct strlist *names)
{
    _Alignas(struct dirent64) char records[16384];
    ssize_t length;
    while ((length = getdents64(dir, records, sizeof records)) > 0) {
        for (ssize_t at = 0; at < length;) {
            const struct dirent64 *record = (void *)(records + at);
            if (strcmp(record->d_name, ".") != 0 && strcmp(record->d_name, "..") != 0)
                strlist_add(names, record->d_name);
            at += record->d_reclen;
        }
    }
    if (length < 0 && errno != ENOENT) /* One that has been removed is empty. */
        return -1;
    sort_unique(names);
    return 0;
}

char *walk_show_path(const char *path)
{
    size_t length = strlen(path);
    if (length <= 2 * SHOWN_END)
        return text_printable(length > 0 ? path : ".", TEXT_ONE_LINE);
    AUTO(mem_free)
    char *ends = mem_format("%.*s[...]%s", SHOWN_END, path, path + length - SHOWN_END);
    return text_printable(ends, TEXT_ONE_LINE);
}

/* Whatever now has the entry's name, if it is still of the same type. */
static int open_same_type(const struct walk_entry *entry, int flags, struct stat *status)
{
    AUTO(fd_close) int fd = openat(entry->parent, entry->name, flags | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0 && errno != ELOOP && errno != ENXIO)
        return -1;
    if (fd >= 0 && fstat(fd, status) < 0)
        return -1;
    if (fd >= 0 && (status->st_mode & S_IFMT) == (entry->stat.st_mode & S_IFMT))
        return fd_take(&fd);
    errno = ENOENT;
    return -1;
}

static bool needs_loan(const struct walk_entry *entry, mode_t lend)
{
    int access = (int)(lend >> 6); /* From the owner's bits to R_OK, W_OK and X_OK. */
    return (entry->stat.st_mode & lend) != lend &&
           faccessat(entry->parent, entry->name, access, AT_EACCESS | AT_SYMLINK_NOFOLLOW) < 0;
}

static int open_entry(const struct walk_entry *entry, mode_t lend, struct opened *out)
{
    const int flags = O_RDONLY | O_NONBLOCK | O_NOCTTY; /* It may be a FIFO by now. */
    if (!needs_loan(entry, lend))
        return out->fd = open_same_type(entry, flags, &out->stat);

    /* Pinned first, so that the mode that changes is not that of a link's target. */
    AUTO(fd_close) int pin = open_same_type(entry, O_PATH, &out->stat);
    if (pin < 0)
        return -1;
    AUTO(mem_free) char *pinned = mem_format("/proc/self/fd/%d", pin);
    if (chmod(pinned, out->stat.st_mode | lend) < 0)
        return -1;
    out->lent = lend;
    out->fd = open(pinned, flags | O_CLOEXEC);
    if (out->fd < 0)
        chmod(pinned, out->stat.st_mode);
    return out->fd;
}

/* Takes the loan back, unless someone has chosen another mode since. */
static void end_loan(const struct opened *opened)
{
    struct stat now;
    if (opened->lent != 0 && fstat(opened->fd, &now) == 0 &&
        now.st_mode == (opened->stat.st_mode | opened->lent))
        fchmod(opened->fd, opened->stat.st_mode);
}

int walk_open_file(const struct walk_entry *entry, mode_t lend, struct stat *status)
{
    struct opened file = {0};
    if (open_entry(entry, lend & S_IRUSR, &file) < 0)
        return -1;
    end_loan(&file);
    *status = file.stat;
    return file.fd;
}

static void push_level(struct walk *walk, const struct walk_entry *entry, const struct opened *dir)
{
    struct level *level = mem_zalloc(sizeof *level);
    *level = (struct level){.up = walk->level,
                            .dir = *dir,
                            .name = entry->name,
                            .depth = entry->depth,
                            .path_length = walk->path.length};
    if (level->depth > HELD_LEVELS)
        fd_close(&level->up->dir.fd);
    walk->level = level;
}

/* Fails with ESTALE if the directory has been moved, since ".." is then some other place. */
static int reopen_parent(const struct level *level)
{
    struct stat found;
    AUTO(fd_close) int fd = openat(level->dir.fd, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &found) < 0)
        return -1;
    if (!walk_same_file(&found, &level->up->dir.stat)) {
        errno = ESTALE;
        return -1;
    }
    level->up->dir.fd = fd_take(&fd);
    return 0;
}

/* The level goes even if the way back to its parent is lost. */
static int pop_level(struct walk *walk)
{
    struct level *level = walk->level;
    int result = level->up != NULL && level->up->dir.fd < 0 ? reopen_parent(level) : 0;
    int cause = errno;
    end_loan(&level->dir);
    fd_close(&level->dir.fd);
    strlist_free(&level->names);
    walk->level = level->up;
    free(level);
    errno = cause;
    return result;
}

static int current_dir(const struct walk *walk)
{
    return walk->level != NULL ? walk->level->dir.fd : walk->top_parent;
}

static enum walk_verdict visit(struct walk *walk, const char *name)
{
    struct walk_entry entry = {.parent = current_dir(walk),
                               .name = name,
                               .path = buf_text(&walk->path),
                               .depth = walk->level != NULL ? walk->level->depth + 1 : 0};
    struct opened dir = {0};
    if (fstatat(entry.parent, name, &entry.stat, AT_SYMLINK_NOFOLLOW) < 0 ||
        (S_ISDIR(entry.stat.st_mode) && open_entry(&entry, walk->visitor->lend, &dir) < 0))
        return errno == ENOENT && entry.depth > 0 ? WALK_ON : WALK_FAILED;
    if (!S_ISDIR(entry.stat.st_mode))
        return walk->visitor->visit(walk->context, &entry);

    entry.stat = dir.stat;
    enum walk_verdict verdict = walk->visitor->visit(walk->context, &entry);
    push_level(walk, &entry, &dir);
    if (verdict == WALK_SKIP)
        return pop_level(walk);
    return verdict == WALK_ON ? walk_list(dir.fd, &walk->level->names) : verdict;
}

static enum walk_verdict step(struct walk *walk)
{
    struct level *level = walk->level;
    buf_truncate(&walk->path, level->path_length);
    if (level->next < level->names.count) {
        const char *name = level->names.items[level->next++];
        if (level->depth > 0)
            buf_add_char(&walk->path, '/');
        buf_add_text(&walk->path, name);
        return visit(walk, name);
    }
    const char *name = level->name;
    if (pop_level(walk) < 0)
        return WALK_FAILED;
    if (walk->visitor->leave == NULL)
        return WALK_ON;
    return walk->visitor->leave(walk->context, current_dir(walk), name);
}

int walk_tree(int parent, const char *name, const struct walk_visitor *visitor, void *context,
              struct berth_error *err)
{
    struct walk walk = {.visitor = visitor, .context = context, .top_parent = parent};
    enum walk_verdict verdict = visit(&walk, name);
    while (walk.level != NULL && verdict != WALK_FAILED && verdict != WALK_STOP)
        verdict = step(&walk);

    int cause = errno;
    if (verdict == WALK_FAILED) {
        AUTO(mem_free) char *shown = walk_show_path(buf_text(&walk.path));
        berth_fail(err, BERTH_REASON_INTERNAL, "%s: %s", shown,
                   cause == ESTALE ? "it was moved while it was being read"
                                   : strerrordesc_np(cause));
    }
    while (walk.level != NULL)
        pop_level(&walk);
    buf_free(&walk.path);
    errno = cause;
    return verdict == WALK_FAILED ? -1 : 0;
}
