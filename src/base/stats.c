#include "base/stats.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

static int compare_doubles(const void *a, const void *b)
{
    double x = *(const double *)a;
    double y = *(const double *)b;
    return (x > y) - (x < y);
}

void ks_sort_doubles(double *numbers, size_t count)
{
    if (count > 1)
        qsort(numbers, count, sizeof *numbers, compare_doubles);
}

/* How many samples at each end lie outside the median's interval: the binomial 2.5% point. */
static size_t outside_interval(size_t count)
{
    double log_term = (double)count * log(0.5);
    double tail = exp(log_term);
    size_t outside = 0;
    for (;; outside++) {
        log_term += log((double)(count - outside) / (double)(outside + 1));
        tail += exp(log_term);
        if (tail > 0.025)
            return outside;
    }
}

ks_stats ks_stats_of(const double *samples, size_t count)
{
    if (count == 0)
        return (ks_stats){NAN, NAN, NAN, NAN, NAN, NAN, NAN};
    double *sorted = ks_copy(samples, count * sizeof *samples);
    ks_sort_doubles(sorted, count);
    size_t outside = outside_interval(count);
    ks_stats stats = {.median = (sorted[(count - 1) / 2] + sorted[count / 2]) / 2,
                      .min = sorted[0],
                      .max = sorted[count - 1],
                      .median_low = sorted[outside],
                      .median_high = sorted[count - 1 - outside]};
    for (size_t i = 0; i < count; i++)
        stats.mean += sorted[i];
    stats.mean /= (double)count;
    for (size_t i = 0; i < count; i++)
        stats.std += (sorted[i] - stats.mean) * (sorted[i] - stats.mean);
    stats.std = sqrt(stats.std / (double)count);
    free(sorted);
    return stats;
}
