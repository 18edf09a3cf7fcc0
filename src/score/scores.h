/* pass@k and fast_p of attempts. No I/O. python/ksweep/report/scores.py has the same arithmetic. */
#ifndef KS_SCORE_SCORES_H
#define KS_SCORE_SCORES_H

#include "score/attempts.h"

/* Both lists rise. Without any k, they are 1, and those of 5, 10 and 100 that some problem has
 * attempts for. Without any p, they are 1 and 2. */
typedef struct {
    const double *ks, *ps;
    size_t k_count, p_count;
} ks_levels;

/* Means over the problems that have at least k attempts; NaN if there is none. */
typedef struct {
    size_t problems;
    double pass;
    double *fast; /* for each p; NaN too where no correct attempt on the model has a baseline */
} ks_score_at_k;

typedef struct {
    const ks_attempt *first; /* has its problem or its labels */
    size_t problems, attempts, marks[KS_MARK_CORRECT + 1];
    size_t without_baseline; /* of the correct attempts */
    double best_speedup;     /* or NaN */
    int32_t flaws;
    ks_score_at_k *at; /* for each k */
} ks_score;

typedef struct {
    ks_score *items; /* by name, with numbers in their order */
    size_t count;
} ks_score_list;

typedef struct {
    const ks_device_info *device;
    ks_score overall;
    ks_score_list problems, groups;
} ks_model_scores;

typedef struct {
    const ks_attempt_rules *rules;
    const ks_attempts *attempts;
    ks_levels levels;
    ks_model_scores *models; /* those that have attempts */
    size_t model_count;
} ks_scores;

/* The result borrows from all its arguments. */
ks_scores ks_scores_of(const ks_attempt_rules *rules, const ks_attempts *attempts, ks_levels levels,
                       ks_arena *arena);

#endif
