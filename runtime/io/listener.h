/* Accepts connections. Out of descriptors, it rests and tries again. See stream.h for the rules. */
#pragma once

#include <uv.h>

struct listener;

/* The callee owns `fd`, which is non-blocking. */
typedef void listener_accepted(void *user, int fd);

/* Takes `fd`, a listening socket. Returns NULL, with `fd` closed, if it cannot be polled. */
struct listener *listener_start(uv_loop_t *loop, int fd, listener_accepted *accepted, void *user);
/* While it is paused, connections wait in the kernel's backlog. */
void listener_pause(struct listener *listener);
void listener_resume(struct listener *listener);
void listener_close(struct listener *listener);
