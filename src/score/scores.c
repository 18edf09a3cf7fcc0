#include "score/scores.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *label;
    const ks_attempt *attempt;
} entry;

typedef struct {
    ks_levels levels;
    bool lacks_baseline;
    ks_arena *arena;
} marker;

/* That k of the attempts, drawn without putting back, hold a good one: 1 - C(n - good, k) / C(n,
 * k), as a product, which cannot overflow. */
static double chance(size_t count, size_t good, size_t k)
{
    if (count - good < k)
        return 1;
    if (k == 1)
        return (double)good / (double)count;
    double misses = 1;
    for (size_t i = 0; i < k; i++)
        misses *= (double)(count - good - i) / (double)(count - i);
    return 1 - misses;
}

/* Any time is more than 0 times as fast, so fast_0 needs no baseline. */
static size_t count_faster(const entry *entries, size_t count, double p)
{
    size_t good = 0;
    for (const entry *one = entries; one < entries + count; one++)
        good += one->attempt->mark == KS_MARK_CORRECT && (p == 0 || one->attempt->speedup > p);
    return good;
}

static void add_problem(const ks_levels *levels, const entry *entries, size_t count,
                        ks_score *score)
{
    score->problems++;
    for (size_t i = 0; i < levels->k_count && levels->ks[i] <= (double)count; i++) {
        size_t k = (size_t)levels->ks[i];
        score->at[i].problems++;
        score->at[i].pass += chance(count, count_faster(entries, count, 0), k);
        for (size_t j = 0; j < levels->p_count; j++)
            score->at[i].fast[j] += chance(count, count_faster(entries, count, levels->ps[j]), k);
    }
}

static void count_marks(const entry *entries, ks_score *score)
{
    for (size_t i = 0; i < score->attempts; i++) {
        const ks_attempt *attempt = entries[i].attempt;
        score->marks[attempt->mark]++;
        score->without_baseline += attempt->mark == KS_MARK_CORRECT && isnan(attempt->speedup);
        score->best_speedup = fmax(score->best_speedup, attempt->speedup);
        score->flaws |= attempt->flaws;
    }
}

/* Each problem's entries lie together. */
static ks_score score_of(const marker *m, const entry *entries, size_t count)
{
    const ks_levels *levels = &m->levels;
    ks_score score = {entries->attempt, .attempts = count, .best_speedup = NAN,
                      .at = ks_arena_alloc(m->arena, levels->k_count, sizeof *score.at)};
    count_marks(entries, &score);
    for (size_t i = 0; i < levels->k_count; i++)
        score.at[i].fast = ks_arena_alloc(m->arena, levels->p_count, sizeof(double));
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && entries[end].attempt->problem == entries[start].attempt->problem)
            end++;
        add_problem(levels, entries + start, end - start, &score);
    }
    for (ks_score_at_k *at = score.at; at < score.at + levels->k_count; at++) {
        double problems = at->problems ? (double)at->problems : NAN;
        at->pass /= problems;
        for (size_t j = 0; j < levels->p_count; j++)
            at->fast[j] /= m->lacks_baseline && levels->ps[j] > 0 ? NAN : problems;
    }
    return score;
}

static int compare_entries(const void *left, const void *right)
{
    const entry *a = left;
    const entry *b = right;
    int order = strverscmp(a->label, b->label);
    return order != 0 ? order
                      : (a->attempt->problem > b->attempt->problem) -
                            (a->attempt->problem < b->attempt->problem);
}

static ks_score_list score_by_label(const marker *m, entry *entries, size_t count)
{
    ks_score_list list = {0};
    size_t capacity = 0;
    qsort(entries, count, sizeof *entries, compare_entries);
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && strcmp(entries[end].label, entries[start].label) == 0)
            end++;
        list.items =
            ks_arena_grow(m->arena, list.items, &capacity, list.count + 1, sizeof *list.items);
        list.items[list.count++] = score_of(m, entries + start, end - start);
    }
    return list;
}

static ks_model_scores score_model(const ks_scores *all, entry *entries, size_t count,
                                   ks_arena *arena)
{
    ks_score totals = {.attempts = count};
    count_marks(entries, &totals);
    size_t correct = totals.marks[KS_MARK_CORRECT];
    const marker m = {all->levels, correct > 0 && totals.without_baseline == correct, arena};
    ks_model_scores scores = {.device = &all->attempts->models[entries->attempt->model]};
    for (size_t i = 0; i < count; i++)
        entries[i].label = all->attempts->problems[entries[i].attempt->problem];
    scores.problems = score_by_label(&m, entries, count);
    scores.overall = score_of(&m, entries, count);
    for (size_t i = 0; i < count; i++)
        entries[i].label = entries[i].attempt->group;
    if (all->rules->key_count > 0)
        scores.groups = score_by_label(&m, entries, count);
    return scores;
}

static size_t most_attempts(const ks_attempts *attempts)
{
    size_t *counts = ks_alloc(attempts->model_count * attempts->problem_count, sizeof *counts);
    size_t most = 0;
    for (size_t i = 0; i < attempts->count; i++) {
        const ks_attempt *one = &attempts->items[i];
        size_t count = ++counts[one->model * attempts->problem_count + one->problem];
        most = KS_MAX(most, count);
    }
    free(counts);
    return most;
}

static ks_levels with_defaults(ks_levels levels, const ks_attempts *attempts)
{
    static const double ks[] = {1, 5, 10, 100};
    static const double ps[] = {1, 2};
    if (levels.p_count == 0) {
        levels.ps = ps;
        levels.p_count = KS_COUNT(ps);
    }
    if (levels.k_count == 0) {
        double most = fmax((double)most_attempts(attempts), 1);
        levels.ks = ks;
        while (levels.k_count < KS_COUNT(ks) && ks[levels.k_count] <= most)
            levels.k_count++;
    }
    return levels;
}

ks_scores ks_scores_of(const ks_attempt_rules *rules, const ks_attempts *attempts, ks_levels levels,
                       ks_arena *arena)
{
    ks_scores all = {rules, attempts, with_defaults(levels, attempts),
                     .models = ks_arena_alloc(arena, attempts->model_count, sizeof *all.models)};
    entry *entries = ks_alloc(attempts->count, sizeof *entries);
    for (size_t model = 0; model < attempts->model_count; model++) {
        size_t count = 0;
        for (size_t i = 0; i < attempts->count; i++)
            if (attempts->items[i].model == model)
                entries[count++].attempt = &attempts->items[i];
        if (count > 0)
            all.models[all.model_count++] = score_model(&all, entries, count, arena);
    }
    free(entries);
    return all;
}
