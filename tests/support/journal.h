/* For tests of libberth: what its callbacks did, written on any thread and read by the test. */
#pragma once

#include <berth/berth.h>
#include <pthread.h>

#include "runtime/base/strlist.h"
#include "tests/support/test.h"

enum {
    JOURNAL_PATIENCE_MS = 120000
};

struct journal {
    pthread_mutex_t lock;
    pthread_cond_t grown;
    struct strlist lines; /* Those that nobody has taken. */
};

void journal_open(struct journal *journal);
/* Fails if a line is left. */
void journal_close(struct journal *journal);

void journal_add(struct journal *journal, const char *format, ...) PRINTF(2, 3);
/* Waits for a line that matches the glob, and takes it. */
#define journal_take(journal, glob) journal_take_at(journal, glob, __FILE__, __LINE__)
void journal_take_at(struct journal *journal, const char *glob, const char *file, int line);

/* Fails unless *err has that reason, and `part` in its message. Frees it, and leaves NULL. */
#define assert_refused(err, reason, part) check_refused(err, reason, part, __FILE__, __LINE__)
void check_refused(struct berth_error **err, const char *reason, const char *part, const char *file,
                   int line);
