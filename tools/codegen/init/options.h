/* The first process's command line, as init.h describes it. */
#pragma once

#include <stdint.h>
#include <uv.h>

#include "runtime/base/error.h"

enum init_setting {
    INIT_LOCAL, /* Its sockets were bound outside, and passed in. */
    INIT_POD,
    INIT_GUEST, /* Of gVisor. */
};

struct init_port {
    uint16_t number;
    int fd; /* -1 if it has none. */
};

/* Each text points into argv. */
struct init_pod {
    char *address, *lock, *report, *await, *inode;
    uint16_t channel_port;
    int lock_fd; /* Once it is held. */
    uv_timer_t trimming;
};

struct init_guest {
    uint16_t channel_port;
    char *filter, *preload;
};

struct init_options {
    enum init_setting setting;
    int status_fd, channel_fd; /* -1 until they are read. */
    struct init_port *ports;
    size_t port_count;
    int max_processes;   /* 0 leaves the limit as it is. */
    uint16_t proxy_port; /* Or 0. */
    uint16_t front_port; /* Or 0. */
    int terminals_fd;    /* Or -1. */
    char **command;      /* Points into argv. NULL for the built-in server. */
    struct init_pod pod;
    struct init_guest guest;
};

/* Marks each descriptor close-on-exec. The caller frees `out` whether or not this succeeds. */
int init_options_parse(int argc, char **argv, struct init_options *out, struct berth_error *err);
void init_options_free(struct init_options *options);
