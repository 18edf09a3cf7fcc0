/* Keeps the leading variants of one workload on one device model, and judges them once they have
 * been measured again in rounds. Every variant meets the same drift in a round, so two are told
 * apart by their differences round by round. It does no I/O. */
#ifndef KS_SWEEP_FINALS_H
#define KS_SWEEP_FINALS_H

#include "base/stats.h"
#include "variant/row.h"

enum { KS_FINAL_ROUNDS = 9 };

typedef struct {
    uint32_t *point;
    ks_row first; /* its numbers and its metrics only */
    double first_cost;
    double times_ms[KS_FINAL_ROUNDS], costs[KS_FINAL_ROUNDS];
    bool has_had_turn;
    bool withdrawn; /* it failed in a round */

    /* Set by ks_finals_judge. */
    ks_stats time, cost;
    bool winner, tied;
} ks_finalist;

/* Starts as zeros, but for `room` and `param_count`. The best come first. */
typedef struct {
    ks_finalist *finalists;
    size_t count, capacity, room, param_count;
    bool is_throttled; /* the GPU slowed itself down in some round */
} ks_finals;

void ks_finals_offer(ks_finals *finals, const uint32_t *point, const ks_row *row, double cost);

/* What they were offered with. Decoding offers them again. */
void ks_finals_encode(ks_buf *out, const ks_finals *finals);
void ks_finals_decode(ks_reader *in, ks_finals *finals);

/* Lets go of those with no chance, and of those that budget_s does not cover when each measurement
 * takes extra_s beyond its launches. */
void ks_finals_close_entries(ks_finals *finals, double budget_s, double extra_s);

/* How many samples a finalist gets in each round. */
uint32_t ks_finalist_samples(const ks_finalist *finalist);

/* The median of the times of one round, each over its first. NaN if all have been withdrawn. */
double ks_finals_slowdown(const ks_finals *finals, size_t round);

/* A finalist is tied unless it trails the winner by more than `margin`, a share of the winner's
 * cost, in all rounds but one. Throttling would drown any lead in noise, so then the medians
 * decide. */
void ks_finals_judge(ks_finals *finals, double margin);

void ks_finals_clear(ks_finals *finals);

#endif
