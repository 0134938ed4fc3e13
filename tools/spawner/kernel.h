/* Reading and writing the small files and directories of /proc and /sys. */
#pragma once

#include <dirent.h>
#include <stdint.h>

#include "runtime/base/mem.h"

enum {
    KERNEL_FILE_LIMIT = 1 << 20
};

/* The caller frees the text, which is empty if the file cannot be read. */
char *kernel_read(int dir, const char *path);
/* Writes to a file that exists. Returns -1 with errno set on failure. */
int kernel_write(const char *path, const char *format, ...) PRINTF(2, 3);
/* The number after the first `label` in `text`, or 0. */
int64_t kernel_number(const char *text, const char *label);

/* The next entry but . and .., or NULL. Both take the NULL of a failed opendir. */
const struct dirent *kernel_next_entry(DIR *entries);
void kernel_close_dir(DIR **entries);
