#include "space/checks.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_TO_PROVE = 1 << 14, SLOTS_ON_STACK = 64 };

void ks_tester_start(ks_tester *tester, const ks_checks *checks)
{
    tester->scratch = (ks_arena){0};
    tester->slots = ks_alloc(checks->job->scope.count, sizeof *tester->slots);
    ks_job_bind(checks->job, checks->workload, NULL, tester->slots);
    for (size_t p = 0; p < checks->job->param_count; p++)
        tester->slots[p] = checks->lists[p].items[0];
}

void ks_tester_free(ks_tester *tester)
{
    free(tester->slots);
    ks_arena_free(&tester->scratch);
}

ks_verdict ks_tester_judge(ks_tester *tester, const ks_check *check)
{
    for (size_t i = 0; i < check->term_count; i++) {
        if (tester->scratch.bytes > 0)
            ks_arena_reset(&tester->scratch);
        ks_value value;
        if (!ks_expr_eval(check->terms[i], tester->slots, &tester->scratch, &value,
                          &tester->ignored))
            return KS_RAISES;
        if (!ks_expr_truth(value))
            return KS_FAILS;
    }
    return KS_HOLDS;
}

bool ks_check_is_hopeless(const ks_check *check, const ks_bounds *slots)
{
    for (size_t i = 0; i < check->term_count; i++) {
        ks_bounds term = ks_expr_bounds(check->terms[i], slots);
        if (isnan(term.low) || (term.low == 0 && term.high == 0))
            return !isnan(term.low);
    }
    return false;
}

static ks_check make_check(ks_checks *all, const ks_expr *const *terms, size_t term_count)
{
    ks_check check = {.terms = terms, .term_count = term_count};
    check.params = ks_arena_alloc(all->arena, all->job->param_count, sizeof *check.params);
    for (uint32_t p = 0; p < all->job->param_count; p++) {
        bool used = false;
        for (size_t i = 0; i < term_count && !used; i++)
            used = ks_expr_uses(terms[i], p);
        if (used && all->lists[p].count > 1)
            check.params[check.param_count++] = p;
    }
    return check;
}

/* True only if trying every combination is cheap, and shows it. */
static bool never_raises(const ks_checks *all, ks_tester *tester, const ks_check *check)
{
    uint64_t combinations = 1;
    for (size_t i = 0; i < check->param_count && combinations <= MOST_TO_PROVE; i++)
        combinations *= all->lists[check->params[i]].count;
    if (combinations > MOST_TO_PROVE)
        return false;
    for (uint64_t n = 0; n < combinations; n++) {
        uint64_t rest = n;
        for (size_t i = 0; i < check->param_count; i++) {
            ks_value list = all->lists[check->params[i]];
            tester->slots[check->params[i]] = list.items[rest % list.count];
            rest /= list.count;
        }
        if (ks_tester_judge(tester, check) == KS_RAISES)
            return false;
    }
    return true;
}

/* Settles a check on at most one parameter. False if it raised, and so must be kept. */
static bool settle(ks_checks *all, ks_tester *tester, const ks_check *check)
{
    if (check->param_count == 0) {
        ks_verdict verdict = ks_tester_judge(tester, check);
        all->impossible = all->impossible || verdict == KS_FAILS;
        return verdict != KS_RAISES;
    }
    uint32_t p = check->params[0];
    ks_domain *domain = &all->domains[p];
    size_t kept = 0;
    bool raised = false;
    for (size_t i = 0; i < domain->count; i++) {
        tester->slots[p] = all->lists[p].items[domain->values[i]];
        ks_verdict verdict = ks_tester_judge(tester, check);
        raised = raised || verdict == KS_RAISES;
        if (verdict != KS_FAILS)
            domain->values[kept++] = domain->values[i];
    }
    domain->count = kept;
    return !raised;
}

/* Each term of an `and` is a check of its own, until one may raise. Later terms must not hide that
 * error, as they would not in Python, so from there on each check also holds the terms before. */
static void add_restriction(ks_checks *all, ks_tester *tester, size_t restriction)
{
    const ks_expr *expr = all->job->restrictions[restriction].expr;
    enum { MOST_HELD = 8 }; /* past that, only the whole is checked, or the work would be square */
    size_t count = ks_expr_term_count(expr);
    const ks_expr **terms = ks_arena_alloc(all->arena, count, sizeof *terms);
    for (size_t i = 0, first = 0; i < count; i++) {
        terms[i] = ks_expr_term(all->arena, expr, i);
        if (i - first >= MOST_HELD && i + 1 < count)
            continue;
        ks_check check = make_check(all, &terms[first], i + 1 - first);
        check.restriction = restriction;
        check.first_term = first;
        if (check.param_count > 1 || !settle(all, tester, &check))
            all->checks[all->check_count++] = check;
        if (first == i && i + 1 < count && never_raises(all, tester, &check))
            first++;
    }
}

static void find_bounds(ks_checks *all, const ks_value *slots)
{
    all->bounds = ks_arena_alloc(all->arena, all->job->scope.count, sizeof *all->bounds);
    for (size_t slot = 0; slot < all->job->scope.count; slot++)
        all->bounds[slot] = ks_bounds_of(slots[slot]);
    for (size_t p = 0; p < all->job->param_count; p++) {
        for (size_t i = 0; i < all->domains[p].count; i++) {
            ks_bounds own = ks_bounds_of(all->lists[p].items[all->domains[p].values[i]]);
            all->bounds[p] = i == 0 ? own : ks_bounds_join(all->bounds[p], own);
        }
    }
}

ks_checks ks_checks_of(ks_arena *arena, const ks_job *job, size_t workload,
                       size_t restriction_count)
{
    ks_checks all = {
        .arena = arena, .job = job, .workload = workload, .lists = job->workloads[workload].values};
    all.domains = ks_arena_alloc(arena, job->param_count, sizeof *all.domains);
    for (size_t p = 0; p < job->param_count; p++) {
        uint32_t *values = ks_arena_alloc(arena, all.lists[p].count, sizeof *values);
        for (uint32_t i = 0; i < all.lists[p].count; i++)
            values[i] = i;
        all.domains[p] = (ks_domain){values, all.lists[p].count};
    }
    size_t most = 0;
    for (size_t r = 0; r < restriction_count; r++)
        most += ks_expr_term_count(job->restrictions[r].expr);
    all.checks = ks_arena_alloc(arena, most, sizeof *all.checks);
    ks_tester tester;
    ks_tester_start(&tester, &all);
    for (size_t r = 0; r < restriction_count; r++)
        add_restriction(&all, &tester, r);
    find_bounds(&all, tester.slots);
    ks_tester_free(&tester);
    return all;
}

bool ks_restrictions_test(const ks_job *job, size_t workload, const uint32_t *point, bool *valid,
                          ks_error *err)
{
    ks_value few[SLOTS_ON_STACK];
    ks_value *slots =
        job->scope.count <= SLOTS_ON_STACK ? few : ks_alloc(job->scope.count, sizeof *few);
    ks_job_bind(job, workload, point, slots);
    ks_arena scratch = {0};
    ks_error later;
    bool raised = false;
    *valid = true;
    for (size_t r = 0; *valid && r < job->restriction_count; r++) {
        const ks_rule *rule = &job->restrictions[r];
        ks_value value;
        if (ks_expr_eval(rule->expr, slots, &scratch, &value, raised ? &later : err)) {
            *valid = ks_expr_truth(value);
        } else if (!raised) {
            ks_error_prefix(err, "%s", rule->where);
            raised = true;
        }
    }
    ks_arena_free(&scratch);
    if (slots != few)
        free(slots);
    bool failed = raised && *valid;
    *valid = *valid && !raised;
    return !failed;
}
