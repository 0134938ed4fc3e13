/* Undoes gzip and deflate a piece at a time, so that a small input never makes a large buffer. */
#pragma once

#include "runtime/base/error.h"

struct inflater;

/* NULL for any other Content-Encoding. */
struct inflater *inflater_new(const char *coding);
void inflater_free(struct inflater *inflater); /* NULL is fine. */

/* Copies the bytes. Not while it is busy. */
void inflater_feed(struct inflater *inflater, const char *bytes, size_t length);
/* Whether what it was fed may yield more. NULL is not. */
bool inflater_is_busy(const struct inflater *inflater);
/* Fills up to `size` bytes, and sets *length to how many. Fails as BadResponse. */
int inflater_read(struct inflater *inflater, char *out, size_t size, size_t *length,
                  struct berth_error *err);
/* Whether the input may end here. */
bool inflater_is_whole(const struct inflater *inflater);
