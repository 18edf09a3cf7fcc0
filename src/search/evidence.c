#include "search/evidence.h"

#include "base/stats.h"

#include <math.h>

enum { MOST_SCANNED = 1 << 14, LEAST_SUCCESSES = 4, FROM_PEERS = 64 };

#define SIZE_SHARE 0.4
#define POOR_SHARE 0.25
#define SHARPNESS 1.7
#define BEST_SHARE 0.35
#define LATEST_SHARE 0.4

typedef struct {
    const ks_trial *trials[KS_MOST_KNOWN];
    size_t count;
} choice;

static void choose(choice *c, const ks_trial *trial)
{
    bool wanted = !trial->pending;
    for (size_t i = 0; wanted && i < c->count; i++)
        wanted = c->trials[i] != trial;
    if (wanted)
        c->trials[c->count++] = trial;
}

static size_t oldest_scanned(const ks_trials *trials)
{
    return trials->count - KS_MIN(trials->count, (size_t)MOST_SCANNED);
}

static void choose_known(choice *c, const ks_trials *trials, size_t most, ks_rng *rng)
{
    bool all_fit = trials->count - trials->pending_count <= most;
    for (size_t i = 0; i < trials->leader_count && (double)i < BEST_SHARE * (double)most; i++)
        choose(c, &trials->all[trials->leaders[i]]);
    size_t enough = all_fit ? most : c->count + (size_t)(LATEST_SHARE * (double)most);
    for (size_t t = trials->count; t-- > oldest_scanned(trials) && c->count < enough;)
        choose(c, &trials->all[t]);
    for (size_t i = 0; !all_fit && i < most && c->count < most; i++)
        choose(c, &trials->all[ks_rng_below(rng, trials->count)]);
}

/* From 0 to 1 for the best, whether the objective is minimised or, as negative costs, maximised. */
static double closeness(double cost, double best)
{
    if (isinf(cost))
        return 0;
    return cost == best ? 1 : fmax(best >= 0 ? best / cost : cost / best, 0);
}

/* Mostly by rank, so that any objective serves, in any unit. The power spreads out the good
 * results, and the poor ones and the failures rank alike: how poor matters little. The rest is by
 * size, which tells a leap from a step within the noise. */
static void find_merits(const choice *c, double *merits)
{
    double sorted[KS_MOST_KNOWN];
    for (size_t i = 0; i < c->count; i++)
        sorted[i] = c->trials[i]->cost;
    ks_sort_doubles(sorted, c->count);
    for (size_t i = 0; i < c->count; i++) {
        double cost = c->trials[i]->cost;
        size_t better = 0;
        while (sorted[better] < cost)
            better++;
        double standing = fmax(1 - (double)better / (double)c->count, POOR_SHARE);
        merits[i] = (1 - SIZE_SHARE) * pow(isinf(cost) ? POOR_SHARE : standing, SHARPNESS) +
                    SIZE_SHARE * closeness(cost, sorted[0]);
    }
}

static void add_peers(ks_trials *trials, size_t room, ks_arena *scratch, ks_evidence *e)
{
    size_t informed = 0;
    for (size_t p = 0; p < trials->peer_count; p++)
        informed += trials->peers[p]->leader_count >= LEAST_SUCCESSES;
    for (size_t p = 0; informed > 0 && p < trials->peer_count; p++) {
        const ks_trials *peer = trials->peers[p];
        choice c = {.count = 0};
        double merits[KS_MOST_KNOWN];
        if (peer->leader_count >= LEAST_SUCCESSES)
            choose_known(&c, peer, room / informed, &trials->rng);
        find_merits(&c, merits);
        for (size_t i = 0; i < c.count; i++) {
            uint32_t *spot = ks_arena_alloc(scratch, trials->axis_count, sizeof *spot);
            if (!c.trials[i]->withdrawn &&
                ks_trials_translate(trials, peer, c.trials[i]->spot, spot))
                e->all[e->count++] = (ks_witness){spot, merits[i], p + 1};
        }
    }
}

/* The best variants often border on failures. Rating those as poor would keep the model from the
 * border, so they are left to the hazard, once there are successes to compare. */
static bool has_merit(const ks_trials *trials, const ks_trial *trial)
{
    return !trial->withdrawn && (isfinite(trial->cost) || trials->leader_count < LEAST_SUCCESSES);
}

void ks_evidence_gather(ks_trials *trials, ks_arena *scratch, ks_evidence *e)
{
    choice c = {.count = 0};
    double merits[KS_MOST_KNOWN];
    choose_known(&c, trials, KS_MOST_KNOWN, &trials->rng);
    find_merits(&c, merits);
    for (size_t i = 0; i < c.count; i++)
        if (has_merit(trials, c.trials[i]))
            e->all[e->count++] = (ks_witness){c.trials[i]->spot, merits[i], 0};
    add_peers(trials, KS_MIN((size_t)FROM_PEERS, KS_MOST_KNOWN - c.count), scratch, e);
    e->rated = e->count;
    for (size_t i = 0; i < c.count; i++)
        if (!has_merit(trials, c.trials[i]))
            e->all[e->count++] = (ks_witness){.spot = c.trials[i]->spot};
    size_t enough = e->count + KS_MIN(trials->pending_count, (size_t)KS_MOST_PENDING);
    for (size_t t = trials->count; t-- > oldest_scanned(trials) && e->count < enough;)
        if (trials->all[t].pending)
            e->all[e->count++] = (ks_witness){.spot = trials->all[t].spot};
}

void ks_evidence_gather_blind(const ks_trials *trials, ks_evidence *e)
{
    e->rated = e->count = 0;
    for (size_t t = trials->count; t-- > 0 && e->count < KS_MOST_PENDING;)
        e->all[e->count++] = (ks_witness){.spot = trials->all[t].spot};
}
