/* Writes the files that berth delivers. They hold secrets. */
#pragma once

#include "proto/channel/channel.h"

/* Writes a FILE frame's file, whole or not at all, and never in the working directory, which is the
 * workspace. Each path is written once, so a file that has been used and deleted stays so;
 * `written` has those that were. */
int file_deliver(const struct channel_frame *frame, struct strlist *written,
                 struct berth_error *err);
