#include "tests/support/journal.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

void journal_open(struct journal *journal)
{
    journal->lines = (struct strlist){0};
    pthread_mutex_init(&journal->lock, NULL);
    pthread_cond_init(&journal->grown, NULL);
}

void journal_close(struct journal *journal)
{
    AUTO(mem_free) char *left = strlist_join(&journal->lines, "\n");
    strlist_free(&journal->lines);
    pthread_mutex_destroy(&journal->lock);
    pthread_cond_destroy(&journal->grown);
    assert_string_equal(left, "");
}

void journal_add(struct journal *journal, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO(mem_free) char *line = mem_vformat(format, args);
    va_end(args);
    pthread_mutex_lock(&journal->lock);
    strlist_add(&journal->lines, line);
    pthread_cond_broadcast(&journal->grown);
    pthread_mutex_unlock(&journal->lock);
}

static bool remove_match(struct strlist *lines, const char *glob)
{
    for (size_t i = 0; i < lines->count; i++) {
        if (fnmatch(glob, lines->items[i], 0) != 0)
            continue;
        free(lines->items[i]);
        memmove(&lines->items[i], &lines->items[i + 1], (lines->count-- - i) * sizeof(char *));
        return true;
    }
    return false;
}

void journal_take_at(struct journal *journal, const char *glob, const char *file, int line)
{
    const struct timespec deadline = {.tv_sec = time(NULL) + JOURNAL_PATIENCE_MS / 1000};
    bool found = false;
    pthread_mutex_lock(&journal->lock);
    while (!(found = remove_match(&journal->lines, glob)))
        if (pthread_cond_timedwait(&journal->grown, &journal->lock, &deadline) != 0)
            break;
    AUTO(mem_free) char *others = strlist_join(&journal->lines, "\n");
    pthread_mutex_unlock(&journal->lock);
    if (!found)
        _assert_string_equal(others, glob, file, line);
}

void check_refused(struct berth_error **err, const char *reason, const char *part, const char *file,
                   int line)
{
    _assert_string_equal(*err != NULL ? berth_error_reason(*err) : "no error", reason, file, line);
    check_contains(berth_error_message(*err), part, file, line);
    berth_error_free(mem_take(err));
}
