/* Multi-start local search. A climber tries the neighbours of its spot in random order, and moves
 * as soon as one is better. When none is left, a new climber starts from a random spot, while the
 * old one waits for its last results and may yet move on. */
#include "search/moves.h"
#include "search/strategy.h"

enum { CLIMBERS = 64, STARTS = 8, TRIES_FOR_EACH_AXIS = 12 };

typedef struct {
    size_t at;      /* a trial, or KS_NO_TRIAL */
    size_t starts;  /* random spots still to try before climbing from the best of them */
    size_t waiting; /* its trials in flight */
    bool stuck;
} climber;

static void *create(ks_trials *trials)
{
    climber *climbers = ks_arena_alloc(&trials->arena, CLIMBERS, sizeof *climbers);
    for (size_t i = 0; i < CLIMBERS; i++)
        climbers[i] = (climber){.at = KS_NO_TRIAL, .stuck = true};
    climbers[0] = (climber){.at = ks_trials_best(trials), .starts = trials->count ? 0 : STARTS};
    return climbers;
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

static climber *choose(ks_trials *trials, climber *climbers, uint32_t *spot)
{
    climber *idle = NULL;
    for (climber *c = climbers; c < climbers + CLIMBERS; c++) {
        c->stuck = c->stuck || !step(trials, c, spot);
        if (!c->stuck)
            return c;
        idle = idle || c->waiting > 0 ? idle : c;
    }
    if (!idle)
        return NULL;
    *idle = (climber){.at = KS_NO_TRIAL, .starts = STARTS};
    return step(trials, idle, spot) ? idle : NULL;
}

static bool propose(ks_trials *trials, void *climbers, uint32_t *spot)
{
    climber *c = choose(trials, climbers, spot);
    if (!c)
        return false;
    trials->next_agent = c;
    c->waiting++;
    return true;
}

static void learn(ks_trials *trials, void *climbers, size_t trial)
{
    climber *c = trials->all[trial].agent;
    if (c)
        c->waiting--;
    else if (trial == ks_trials_best(trials))
        c = climbers; /* the first takes a result from outside, such as a hint that was tried */
    if (c && trials->all[trial].cost < ks_trials_cost(trials, c->at)) {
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
