/* Joins two streams: what either reads, the other writes, with back-pressure and half-close.
 * See stream.h for the rules. */
#pragma once

#include "runtime/io/stream.h"

struct splice;

/* Both directions have ended, or a stream has failed (`err`) and what it sent has been passed on.
 * The splice and its streams are gone. */
typedef void splice_done(void *user, const struct berth_error *err);

/* Takes both streams. `done` may be NULL. */
struct splice *splice_start(struct stream *a, struct stream *b, splice_done *done, void *user);
void splice_close(struct splice *splice);

/* Gets what `b` reads, and writes to `a` whatever should arrive there in its place. */
typedef void splice_filter_fn(void *user, struct stream *a, const char *bytes, size_t length);
void splice_filter(struct splice *splice, splice_filter_fn *filter);

/* Whether the peer of `a` is known to be there. One that has half-closed, or is being held back,
 * can leave unnoticed; it is known only by the bytes that have moved since this was last asked. */
bool splice_hears_a(struct splice *splice);
