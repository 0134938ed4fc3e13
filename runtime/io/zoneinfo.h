/* The machine's time zone database: $TZDIR, or /usr/share/zoneinfo. */
#pragma once

#include "runtime/base/buf.h"

/* Appends the file of a zone such as Europe/Paris. False if there is none, or `name` is not a
 * zone's name. It blocks for one read of a few kilobytes. */
bool zoneinfo_read(const char *name, struct buf *out);
