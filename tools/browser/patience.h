/* Blocking waits that end at a deadline, or when the program is asked to stop. */
#pragma once

#include <stdint.h>

#include "runtime/base/buf.h"
#include "runtime/base/error.h"

struct patience {
    int stop_fd; /* Becomes readable to end every wait. */
    int64_t limit_ms, deadline_ms;
};

struct patience patience_begin(int stop_fd, int64_t limit_ms);

/* Each fails as Timeout at the deadline, and as Gone at a stop or at the end of `fd`. */

/* Appends what there is to read, which is at least one byte. */
int patience_read(const struct patience *patience, int fd, struct buf *out,
                  struct berth_error *err);
/* `fd` is a socket. */
int patience_send(const struct patience *patience, int fd, const struct buf *bytes,
                  struct berth_error *err);
/* Waits for a moment. */
int patience_pause(const struct patience *patience, struct berth_error *err);
