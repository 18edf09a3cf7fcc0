/* Multi-start local search. A climber tries the neighbours of its spot in random order, and moves
 * as soon as one is better. When none is left, a new climber starts from a random spot, while the
 * old one waits for its last results and may yet move on. */
#include "search/moves.h"
#include "search/strategy.h"

#include <math.h>

enum { CLIMBERS = 64, STARTS = 8, TRIES_FOR_EACH_AXIS = 12 };

typedef struct {
    size_t at;      /* a trial, or KS_NO_TRIAL */
    size_t starts;  /* random spots still to try before climbing from the best of them */
    size_t waiting; /* its trials in flight */
    bool stuck;
} climber;

typedef struct {
    ks_trials *trials;
    climber climbers[CLIMBERS];
} local;

static void *create(ks_trials *trials)
{
    local *self = ks_arena_alloc(&trials->arena, 1, sizeof *self);
    self->trials = trials;
    for (size_t i = 0; i < CLIMBERS; i++)
        self->climbers[i] = (climber){.at = KS_NO_TRIAL, .stuck = true};
    self->climbers[0] =
        (climber){.at = ks_trials_best(trials), .starts = trials->count ? 0 : STARTS};
    return self;
}

static bool step(ks_trials *trials, climber *c, uint32_t *spot)
{
    if (c->starts > 0) {
        c->starts--;
        return ks_draw_new(trials, spot);
    }
    for (size_t i = 0; c->at != KS_NO_TRIAL && i < TRIES_FOR_EACH_AXIS * trials->axis_count; i++) {
        ks_trials_copy_spot(trials, spot, trials->all[c->at].spot);
        ks_mutate(trials, spot);
        if (ks_trials_is_new(trials, spot))
            return true;
    }
    return false;
}

static climber *choose(local *self, uint32_t *spot)
{
    climber *idle = NULL;
    for (climber *c = self->climbers; c < self->climbers + CLIMBERS; c++) {
        c->stuck = c->stuck || !step(self->trials, c, spot);
        if (!c->stuck)
            return c;
        idle = idle || c->waiting > 0 ? idle : c;
    }
    if (!idle)
        return NULL;
    *idle = (climber){.at = KS_NO_TRIAL, .starts = STARTS};
    return step(self->trials, idle, spot) ? idle : NULL;
}

static bool propose(void *state, uint32_t *spot)
{
    local *self = state;
    climber *c = choose(self, spot);
    if (!c)
        return false;
    self->trials->next_agent = c;
    c->waiting++;
    return true;
}

static void learn(void *state, size_t trial)
{
    local *self = state;
    const ks_trial_compile *all = self->trials->all;
    climber *c = all[trial].agent;
    if (c)
        c->waiting--;
    else if (trial == ks_trials_best(self->trials))
        c = &self->climbers[0]; /* a result from outside, such as a hint that was tried */
    if (c && all[trial].cost < (c->at == KS_NO_TRIAL ? INFINITY : all[c->at].cost)) {
        c->at = trial;
        c->stuck = false;
    }
}

const ks_strategy ks_local = {
    .name = "local",
    .aliases = (const char *const[]){"mls", "greedy_mls", "ordered_greedy_mls", "greedy_ils", NULL},
    .create = create,
    .propose = propose,
    .learn = learn,
};
