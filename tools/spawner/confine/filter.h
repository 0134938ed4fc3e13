/* The seccomp filter of every sandbox. docs/security.md lists what it refuses. */
#pragma once

#include "runtime/base/buf.h"
#include "runtime/base/error.h"

enum filter_kind {
    FILTER_USUAL,
    FILTER_RUNSC,   /* Lets it make its mounts and namespaces. Its guest gets the usual one. */
    FILTER_LANDLOCK /* Also refuses what only namespaces would keep from reaching the machine. */
};

/* Appends the BPF program. */
int filter_compile(enum filter_kind kind, struct buf *program, struct berth_error *err);
