/* Every point, in order. */
#include "search/strategy.h"
#include "space/walk.h"

static void *start(const ks_space *space, const ks_search_options *options)
{
    return ks_walk_create(space, options->inner);
}

static bool next(void *walk, uint32_t *candidate)
{
    return ks_walk_next(walk, candidate);
}

static void skip(void *walk, uint64_t count)
{
    ks_walk_skip(walk, count);
}

static void stop(void *walk)
{
    ks_walk_destroy(walk);
}

const ks_strategy ks_exhaustive = {
    .name = "exhaustive",
    .aliases = (const char *const[]){"brute_force", "Deterministic", "DeterministicSearcher", NULL},
    .start = start,
    .next = next,
    .skip = skip,
    .stop = stop,
};
