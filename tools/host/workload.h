/* A host's one run of its class: a first process (tools/codegen/init/init.h), and all below it. */
#pragma once

#include "proto/spawn/job.h"
#include "runtime/io/stream.h"

struct workload {
    void (*changed)(struct workload *workload); /* Its owner's to set. */
    const char *state; /* As in proto/tunnel/note.h; NULL until it has one. */
    char *message;

    bool started;
    pid_t pid;
    char *sockets; /* A directory. */
    struct stream *status;
    struct buf line;
};

/* Does nothing a second time. */
void workload_start(struct workload *workload, uv_loop_t *loop, const struct spawn_job *job,
                    int log);
/* Connects to a port, or to TUNNEL_CHANNEL. Returns -1 on failure. */
int workload_connect(const struct workload *workload, uint16_t port);
/* Reaps the host's children, whichever they are. */
void workload_reap(struct workload *workload);
/* Ends them. */
void workload_end(struct workload *workload);
