/* File descriptors. These calls block; they return -1 with errno set on failure. */
#pragma once

#include "runtime/base/buf.h"

/* For AUTO(fd_close) int fd = open(...). Skips a negative value, leaves -1, preserves errno. */
void fd_close(int *fd);
/* Returns the descriptor and leaves -1, so that fd_close skips it. */
int fd_take(int *fd);

int fd_write_all(int fd, const void *bytes, size_t length);
/* Appends everything up to the end of the file. Fails with EFBIG past `limit` bytes. */
int fd_read_all(int fd, size_t limit, struct buf *out);
int fd_read_file(int dir, const char *path, size_t limit, struct buf *out);
