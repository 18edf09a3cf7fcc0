#include "search/evidence.h"

#include "base/stats.h"

#include <math.h>

enum { BEST = 56, LATEST = 64, MOST_SCANNED = 1 << 14 };

#define POOR_SHARE 0.4
#define SHARPNESS 2

typedef struct {
    size_t trials[KS_MOST_KNOWN];
    size_t count;
} choice;

static void choose(choice *c, const ks_trials *trials, size_t trial)
{
    bool wanted = !trials->all[trial].pending;
    for (size_t i = 0; wanted && i < c->count; i++)
        wanted = c->trials[i] != trial;
    if (wanted)
        c->trials[c->count++] = trial;
}

static void choose_known(choice *c, ks_trials *trials)
{
    bool all_fit = trials->count - trials->pending_count <= KS_MOST_KNOWN;
    size_t oldest = trials->count - KS_MIN(trials->count, (size_t)MOST_SCANNED);
    for (size_t i = 0; i < trials->leader_count && i < BEST; i++)
        choose(c, trials, trials->leaders[i]);
    size_t enough = all_fit ? KS_MOST_KNOWN : c->count + LATEST;
    for (size_t t = trials->count; t-- > oldest && c->count < enough;)
        choose(c, trials, t);
    for (int i = 0; !all_fit && i < KS_MOST_KNOWN && c->count < KS_MOST_KNOWN; i++)
        choose(c, trials, ks_rng_below(&trials->rng, trials->count));
}

/* By rank, so that any objective serves, in any unit and of either sign. The power spreads out the
 * good results, and the poor ones and the failures all count alike: how poor matters little. */
static double merit_of(const double *sorted, size_t count, double cost)
{
    size_t better = 0;
    while (sorted[better] < cost)
        better++;
    double standing = fmax(1 - (double)better / (double)count, POOR_SHARE);
    return pow(isinf(cost) ? POOR_SHARE : standing, SHARPNESS);
}

void ks_evidence_gather(ks_trials *trials, ks_evidence *e)
{
    choice c = {.count = 0};
    choose_known(&c, trials);
    double sorted[KS_MOST_KNOWN];
    for (size_t i = 0; i < c.count; i++)
        sorted[i] = trials->all[c.trials[i]].cost;
    ks_sort_doubles(sorted, c.count);
    for (size_t i = 0; i < c.count; i++) {
        e->spots[i] = trials->all[c.trials[i]].spot;
        e->merits[i] = merit_of(sorted, c.count, trials->all[c.trials[i]].cost);
    }
    e->known = c.count;
    e->pending = 0;
    size_t wanted = KS_MIN(trials->pending_count, (size_t)KS_MOST_PENDING);
    size_t oldest = trials->count - KS_MIN(trials->count, (size_t)MOST_SCANNED);
    for (size_t t = trials->count; t-- > oldest && e->pending < wanted;)
        if (trials->all[t].pending)
            e->spots[e->known + e->pending++] = trials->all[t].spot;
}
