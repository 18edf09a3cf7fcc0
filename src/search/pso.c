/* Particle swarm optimisation. Particles take turns to fly through the levels as if those were
 * continuous, drawn to their own best spot and to the swarm's. None waits for its last result. */
#include "search/moves.h"
#include "search/strategy.h"

#include <math.h>

enum { PARTICLES = 10 };

#define INERTIA 0.6
#define PULL 1.6

typedef struct {
    double *velocity;  /* in levels a move */
    size_t last, best; /* trials, or KS_NO_TRIAL */
} particle;

typedef struct {
    particle particles[PARTICLES];
    size_t turn;
} swarm;

/* A resumed swarm starts from the best rows. */
static void *create(ks_trials *trials)
{
    swarm *self = ks_arena_alloc(&trials->arena, 1, sizeof *self);
    for (size_t i = 0; i < PARTICLES; i++) {
        size_t start = i < trials->leader_count ? trials->leaders[i] : KS_NO_TRIAL;
        double *velocity = ks_arena_alloc(&trials->arena, trials->axis_count, sizeof *velocity);
        for (size_t a = 0; a < trials->axis_count; a++)
            velocity[a] = (ks_rng_unit(&trials->rng) - 0.5) * trials->axes[a].levels;
        self->particles[i] = (particle){velocity, start, start};
    }
    return self;
}

static double pull(ks_trials *trials, size_t toward, size_t axis, double from)
{
    if (toward == KS_NO_TRIAL)
        return 0;
    return PULL * ks_rng_unit(&trials->rng) * (trials->all[toward].spot[axis] - from);
}

static bool propose(ks_trials *trials, void *state, uint32_t *spot)
{
    swarm *self = state;
    particle *p = &self->particles[self->turn++ % PARTICLES];
    size_t last = p->last;
    trials->next_agent = p;
    p->last = trials->count;
    if (last >= trials->count)
        return false;
    for (size_t a = 0; a < trials->axis_count; a++) {
        double from = trials->all[last].spot[a];
        p->velocity[a] = INERTIA * p->velocity[a] + pull(trials, p->best, a, from);
        p->velocity[a] += pull(trials, ks_trials_best(trials), a, from);
        /* Rounded at random, so that a slow particle still moves. */
        double to = floor(from + p->velocity[a] + ks_rng_unit(&trials->rng));
        spot[a] = (uint32_t)fmin(fmax(to, 0), trials->axes[a].levels - 1);
    }
    ks_snap(trials, spot);
    return ks_stray(trials, spot);
}

static void learn(ks_trials *trials, void *state, size_t trial)
{
    (void)state;
    particle *p = trials->all[trial].agent;
    if (p && trials->all[trial].cost < ks_trials_cost(trials, p->best))
        p->best = trial;
}

const ks_strategy ks_pso = {
    .name = "pso",
    .create = create,
    .propose = propose,
    .learn = learn,
};
