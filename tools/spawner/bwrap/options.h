/* bwrap's options. They reach it through a descriptor, so that no process list shows them. */
#pragma once

#include "runtime/base/buf.h"

struct options {
    struct buf words; /* Each ends in NUL. */
    int failure;      /* The first errno met in adding them. */
};

#define OPTIONS_ADD(options, ...) options_add(options, (const char *const[]){__VA_ARGS__, NULL})
void options_add(struct options *options, const char *const *words);

/* NAME FD [DEST]. Takes `fd`, which may be the -1 of a call that has just failed. bwrap closes
 * each before the sandbox runs. */
void options_add_fd(struct options *options, const char *name, int fd, const char *dest);
/* The same, with a descriptor that reads these bytes. */
void options_add_data(struct options *options, const char *name, const char *bytes, size_t length,
                      const char *dest);

/* Returns the descriptor for --args, or -1 with errno set if any of this failed. */
int options_finish(const struct options *options);
