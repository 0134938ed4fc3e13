/* The seccomp filter of every sandbox. docs/security.md lists what it refuses. */
#pragma once

#include "runtime/base/buf.h"
#include "runtime/base/error.h"

/* Appends the BPF program. */
int filter_compile(struct buf *program, struct berth_error *err);
