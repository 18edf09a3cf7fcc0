/* Seeded random numbers (SplitMix64), the same on every machine. Start as {seed}. */
#ifndef KS_BASE_RANDOM_H
#define KS_BASE_RANDOM_H

#include <stdint.h>

typedef struct {
    uint64_t state;
} ks_rng;

/* A one-to-one scramble of 64 bits. */
static inline uint64_t ks_mix(uint64_t x)
{
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9U;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebU;
    return x ^ (x >> 31);
}

static inline uint64_t ks_rng_next(ks_rng *rng)
{
    rng->state += 0x9e3779b97f4a7c15U;
    return ks_mix(rng->state);
}

uint64_t ks_rng_below(ks_rng *rng, uint64_t bound); /* unbiased; bound > 0 */
double ks_rng_unit(ks_rng *rng);                    /* in [0, 1) */
double ks_rng_normal(ks_rng *rng);

#endif
