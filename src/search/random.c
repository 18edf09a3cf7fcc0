/* A uniform sample with no repeats. Ranks go through a seeded permutation, which takes no memory
 * and is as quick on the last point of a space as on the first. */
#include "search/strategy.h"

#include <stdlib.h>

/* With few bits a Feistel network reaches its permutations unevenly. */
enum { ROUNDS = 8, LEAST_HALF_BITS = 5 };

typedef struct {
    const ks_space *space;
    ks_rng rng;
    uint64_t keys[ROUNDS];
    uint64_t count, position; /* count is 0 when there are too many candidates to number */
    int half_bits;
} shuffled;

/* A Feistel network, applied again until it lands below the count. */
static uint64_t permute(const shuffled *self, uint64_t number)
{
    uint64_t mask = ((uint64_t)1 << self->half_bits) - 1;
    do {
        for (int round = 0; round < ROUNDS; round++) {
            uint64_t low = number & mask;
            uint64_t mixed = (number >> self->half_bits) ^ ks_mix(low + self->keys[round]);
            number = low << self->half_bits | (mixed & mask);
        }
    } while (number >= self->count);
    return number;
}

static bool next(void *sequence, uint32_t *candidate)
{
    shuffled *self = sequence;
    if (self->count == 0)
        ks_space_draw(self->space, &self->rng, candidate);
    else if (self->position < self->count)
        ks_space_unrank(self->space, permute(self, self->position++), candidate);
    else
        return false;
    return true;
}

static void skip(void *sequence, uint64_t count)
{
    ((shuffled *)sequence)->position = count;
}

static void *start(const ks_space *space, const ks_search_options *options)
{
    shuffled *self = ks_alloc(1, sizeof *self);
    *self = (shuffled){.space = space, .half_bits = LEAST_HALF_BITS};
    self->rng.state = ks_mix(options->settings.seed);
    for (int round = 0; round < ROUNDS; round++)
        self->keys[round] = ks_rng_next(&self->rng);
    double candidates = ks_space_candidates(space);
    self->count = candidates < KS_MAX_RANK ? (uint64_t)candidates : 0;
    while (self->count > (uint64_t)1 << 2 * self->half_bits)
        self->half_bits++;
    return self;
}

const ks_strategy ks_random = {
    .name = "random",
    .aliases = (const char *const[]){"random_sample", "RandomSearcher", NULL},
    .start = start,
    .next = next,
    .skip = skip,
    .stop = free,
};
