/* Statistics of a few samples. */
#ifndef KS_BASE_STATS_H
#define KS_BASE_STATS_H

#include <stddef.h>

typedef struct {
    double median, min, max, mean, std; /* std divides by the count, as NumPy's does */
    /* A 95% interval for the median from order statistics. Under 6 samples it is their range. */
    double median_low, median_high;
} ks_stats;

ks_stats ks_stats_of(const double *samples, size_t count); /* all NaN when there are none */
void ks_sort_doubles(double *numbers, size_t count);

#endif
