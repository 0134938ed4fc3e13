#include "bench/histogram.h"

#include <math.h>

#define FIRST_EDGE_MS 0.001
#define GROWTH 1.005

void histogram_add(struct histogram *histogram, double ms)
{
    double bucket = ceil(log(fmax(ms, FIRST_EDGE_MS) / FIRST_EDGE_MS) / log(GROWTH));
    histogram->buckets[(size_t)fmin(bucket, HISTOGRAM_BUCKETS - 1)]++;
    histogram->count++;
    histogram->most = fmax(histogram->most, ms);
}

double histogram_at(const struct histogram *histogram, size_t thousandths)
{
    size_t rank = (histogram->count * thousandths + 999) / 1000;
    size_t seen = 0;
    for (size_t i = 0; i < HISTOGRAM_BUCKETS - 1; i++) {
        seen += histogram->buckets[i];
        if (seen >= rank)
            return fmin(FIRST_EDGE_MS * pow(GROWTH, (double)i), histogram->most);
    }
    return histogram->most;
}
