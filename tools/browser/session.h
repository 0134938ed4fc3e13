/* The session that the browser is signed in with, and the values of it that results must not show.
 * Every call blocks. */
#pragma once

#include "proto/redact/scrubber.h"
#include "tools/browser/engine.h"

/* The zero value has read nothing. */
struct session {
    json_t *state; /* As it was last seen, for a browser that starts again. */
    struct scrubber scrubber;
    struct berth_error ended; /* Why no call may run any more. */
};

/* Reads and deletes the files, unless it has. Fails from then on if one was bad, and once the
 * session is signed out. */
int session_open(struct session *session, const struct settings *settings, int stop_fd,
                 struct berth_error *err);
void session_close(struct session *session);

/* Gives a new browser the state. Appends to `notes` what the model should know about that. */
int session_load(struct session *session, struct engine *engine, struct buf *notes,
                 struct berth_error *err);
/* Ends the session if one of the addresses says that it is signed out. Fails if it has ended. */
int session_check(struct session *session, const struct settings *settings,
                  const struct strlist *urls, struct berth_error *err);
/* Learns the values that the browser holds now. Fails as Timeout if a page does not answer
 * within `page_ms`. */
int session_learn(struct session *session, struct engine *engine, int64_t page_ms,
                  struct berth_error *err);
