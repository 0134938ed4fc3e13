/* Work on its way to or from a host: a tar archive on a socket. Both calls block.
 *
 * A directory comes just before what is in it. The last entry is ".", without which an archive
 * that was cut short could pass for whole. What is not a file, a directory or a symbolic link
 * travels as a FIFO, for sync-back to report. */
#pragma once

#include <stdint.h>

#include "runtime/base/error.h"

#define WORK_LAST_ENTRY "."

int work_pack(const char *directory, int socket, struct berth_error *err);

/* Fills an empty directory that nobody else touches, durably, and trusts the archive in nothing:
 * it follows no link, and drops setuid and setgid. Fails as TooLarge past `size_limit` bytes, as
 * WorkspaceFailed if the disk is at fault, and as BadRequest if the archive is. */
int work_unpack(int socket, const char *directory, int64_t size_limit, struct berth_error *err);
