/* Percentiles of any number of latencies, in fixed memory. The zero value is empty. */
#pragma once

#include <stddef.h>

enum {
    HISTOGRAM_BUCKETS = 5200 /* Each half a percent wider, from a microsecond to two days. */
};

struct histogram {
    size_t count;
    double most;
    size_t buckets[HISTOGRAM_BUCKETS];
};

void histogram_add(struct histogram *histogram, double ms);
/* By nearest rank, in thousandths: 500 is the median. It is never too low, and at most half a
 * percent too high. 0 if there are no samples. */
double histogram_at(const struct histogram *histogram, size_t thousandths);
