#include "sweep/finals.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LEAST_FINALISTS = 3, MOST_SAMPLES = 15 };
static const double CHANCE_MARGIN = 0.15;
static const double ROUND_MS = 1.5;

static void keep_only(ks_finals *finals, size_t count)
{
    while (finals->count > count)
        free(finals->finalists[--finals->count].point);
}

void ks_finals_offer(ks_finals *finals, const uint32_t *point, const ks_row *row, double cost)
{
    size_t place = finals->count;
    while (place > 0 && cost < finals->finalists[place - 1].first_cost)
        place--;
    if (place >= finals->room || !isfinite(cost))
        return;
    if (!finals->finalists)
        finals->finalists = ks_alloc(finals->room, sizeof *finals->finalists);
    keep_only(finals, finals->room - 1);
    ks_finalist *entry = &finals->finalists[place];
    memmove(entry + 1, entry, (finals->count++ - place) * sizeof *entry);
    *entry = (ks_finalist){.point = ks_copy(point, finals->param_count * sizeof *point),
                           .first = *row,
                           .first_cost = cost};
}

uint32_t ks_finalist_samples(const ks_finalist *finalist)
{
    return (uint32_t)fmin(fmax(ROUND_MS / finalist->first.time_ms, 1), MOST_SAMPLES);
}

void ks_finals_close_entries(ks_finals *finals, double budget_s, double extra_s)
{
    size_t count = 0;
    for (; count < finals->count; count++) {
        const ks_finalist *entry = &finals->finalists[count];
        double best = finals->finalists[0].first_cost;
        budget_s -= KS_FINAL_ROUNDS *
                    (extra_s + (ks_finalist_samples(entry) + 1) * entry->first.time_ms / 1e3);
        if (count >= LEAST_FINALISTS &&
            (budget_s < 0 || entry->first_cost > best + CHANCE_MARGIN * fabs(best)))
            break;
    }
    keep_only(finals, count);
}

void ks_finals_judge(ks_finals *finals, double margin)
{
    ks_finalist *winner = NULL;
    for (ks_finalist *f = finals->finalists; f < finals->finalists + finals->count; f++) {
        f->time = ks_stats_of(f->times_ms, KS_FINAL_ROUNDS);
        f->cost = ks_stats_of(f->costs, KS_FINAL_ROUNDS);
        if (!f->withdrawn && (!winner || f->cost.median < winner->cost.median))
            winner = f;
    }
    for (ks_finalist *f = finals->finalists; winner && f < finals->finalists + finals->count; f++) {
        /* By chance alone, one of two equals trails in eight of nine rounds 2% of the time. */
        size_t behind = 0;
        for (size_t round = 0; round < KS_FINAL_ROUNDS; round++)
            behind += f->costs[round] - winner->costs[round] > margin * fabs(winner->cost.median);
        f->winner = f == winner;
        f->tied = !f->withdrawn && behind < KS_FINAL_ROUNDS - 1;
    }
}

void ks_finals_clear(ks_finals *finals)
{
    keep_only(finals, 0);
    free(finals->finalists);
    finals->finalists = NULL;
}
