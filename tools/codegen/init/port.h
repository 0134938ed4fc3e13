/* The ports of the sandbox's own loopback. A server may listen on 127.0.0.1 or on ::1. */
#pragma once

#include "runtime/io/dial.h"

/* Connects, and calls `done` once, as dial_start does. The error is PortClosed. */
void port_connect(uv_loop_t *loop, uint16_t number, dial_done *done, void *user);

/* From now on, joins each connection to the listening socket `fd` to the port. Takes `fd`. */
int port_relay(uv_loop_t *loop, int fd, uint16_t number, struct berth_error *err);

/* Calls `answered` once the port accepts a connection, however long that takes. */
void port_await(uv_loop_t *loop, uint16_t number, void (*answered)(void *user), void *user);
