#include "base/random.h"

#include <math.h>

uint64_t ks_rng_below(ks_rng *rng, uint64_t bound)
{
    uint64_t uneven = -bound % bound;
    uint64_t draw = ks_rng_next(rng);
    while (draw < uneven)
        draw = ks_rng_next(rng);
    return draw % bound;
}

double ks_rng_unit(ks_rng *rng)
{
    return (double)(ks_rng_next(rng) >> 11) * 0x1p-53;
}

double ks_rng_normal(ks_rng *rng)
{
    double radius = sqrt(-2 * log(1 - ks_rng_unit(rng)));
    return radius * cos(2 * M_PI * ks_rng_unit(rng));
}
