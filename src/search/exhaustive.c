/* Every point, in order. */
#include "search/strategy.h"
#include "space/walk.h"

#include <stdlib.h>

typedef struct {
    ks_sequence base;
    ks_walk *walk;
} ordered;

static bool next(ks_sequence *self, uint32_t *candidate)
{
    return ks_walk_next(((ordered *)self)->walk, candidate);
}

static void destroy(ks_sequence *self)
{
    ks_walk_destroy(((ordered *)self)->walk);
    free(self);
}

static ks_sequence *create(const ks_space *space, const ks_search_options *options)
{
    ordered *self = ks_alloc(1, sizeof *self);
    *self = (ordered){{next, destroy}, ks_walk_create(space, options->inner)};
    return &self->base;
}

const ks_strategy ks_exhaustive = {
    .name = "exhaustive",
    .aliases = (const char *const[]){"brute_force", "Deterministic", "DeterministicSearcher", NULL},
    .sequence = create,
};
