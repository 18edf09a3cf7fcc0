#include "sweep/finals.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LEAST_FINALISTS = 3, MOST_SAMPLES = 15 };
static const double CHANCE_MARGIN = 0.15;
static const double ROUND_MS = 1.5;

static void keep_only(ks_finals *finals, size_t count)
{
    while (finals->count > count) {
        ks_finalist *last = &finals->finalists[--finals->count];
        free(last->point);
        free((double *)last->first.metrics);
    }
}

void ks_finals_offer(ks_finals *finals, const uint32_t *point, const ks_row *row, double cost)
{
    size_t place = finals->count;
    while (place > 0 && cost < finals->finalists[place - 1].first_cost)
        place--;
    if (place >= finals->room || !isfinite(cost))
        return;
    keep_only(finals, finals->room - 1);
    finals->finalists =
        ks_grow(finals->finalists, &finals->capacity, finals->count + 1, sizeof *finals->finalists);
    ks_finalist *entry = &finals->finalists[place];
    memmove(entry + 1, entry, (finals->count++ - place) * sizeof *entry);
    *entry = (ks_finalist){.point = ks_copy(point, finals->param_count * sizeof *point),
                           .first = *row,
                           .first_cost = cost};
    if (row->metrics)
        entry->first.metrics = ks_copy(row->metrics, row->metric_count * sizeof *row->metrics);
}

void ks_finals_encode(ks_buf *out, const ks_finals *finals)
{
    ks_put_u32(out, (uint32_t)finals->count);
    for (size_t i = 0; i < finals->count; i++) {
        const ks_finalist *entry = &finals->finalists[i];
        ks_row row = entry->first;
        row.param_count = row.sample_count = row.launch_count = 0;
        memset(row.texts, 0, sizeof row.texts);
        ks_row_encode(out, &row);
        ks_put_u64(out, (uint64_t)row.index);
        ks_put_f64(out, entry->first_cost);
        ks_buf_add(out, entry->point, finals->param_count * sizeof *entry->point);
    }
}

void ks_finals_decode(ks_reader *in, ks_finals *finals)
{
    ks_arena arena = {0};
    uint32_t *point = ks_arena_alloc(&arena, finals->param_count, sizeof *point);
    for (size_t left = ks_get_u32(in); left > 0; left--) {
        ks_row row;
        ks_row_decode(in, &arena, &row);
        row.index = (int64_t)ks_get_u64(in);
        double cost = ks_get_f64(in);
        ks_get_raw(in, point, finals->param_count * sizeof *point);
        ks_finals_offer(finals, point, &row, cost);
    }
    ks_arena_free(&arena);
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

double ks_finals_slowdown(const ks_finals *finals, size_t round)
{
    double *ratios = ks_alloc(finals->count, sizeof *ratios);
    size_t count = 0;
    for (const ks_finalist *f = finals->finalists; f < finals->finalists + finals->count; f++)
        if (!f->withdrawn)
            ratios[count++] = f->times_ms[round] / f->first.time_ms;
    double slowdown = ks_stats_of(ratios, count).median;
    free(ratios);
    return slowdown;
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
        double allowed = margin * fabs(winner->cost.median);
        for (size_t round = 0; round < KS_FINAL_ROUNDS; round++)
            behind += f->costs[round] - winner->costs[round] > allowed;
        f->winner = f == winner;
        f->tied =
            !f->withdrawn && (finals->is_throttled ? f->cost.median - winner->cost.median <= allowed
                                                   : behind < KS_FINAL_ROUNDS - 1);
    }
}

void ks_finals_clear(ks_finals *finals)
{
    keep_only(finals, 0);
    free(finals->finalists);
    finals->finalists = NULL;
    finals->capacity = 0;
}
