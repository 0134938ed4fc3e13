/* What processes use. Memory is proportional set size: a page that N of them share counts 1/N for
 * each. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

struct memory {
    double bytes;
    size_t processes;
};

double memory_of(pid_t pid);
struct memory memory_below(pid_t ancestor); /* Of all its descendants. */

/* The processor time that a process and its living children have used, in the kernel too. */
double processor_seconds(pid_t pid);
