#include "space/twins.h"

#include "space/checks.h"
#include "space/diagram.h"

#include <stdlib.h>

/* Workloads share a list where their values are the same, so its address stands for it. */
static ks_key key_of_inputs(const ks_job *job, size_t workload, const bool *used)
{
    ks_key key = ks_job_constants_key(job, workload, used);
    const ks_value *lists = job->workloads[workload].values;
    for (size_t p = 0; p < job->param_count; p++)
        key = ks_key_add(ks_key_add(key, (uintptr_t)lists[p].items), lists[p].count);
    return key;
}

/* A restriction on one parameter, such as `n % tile == 0`, often leaves the same values for many
 * values of its constants. Those then no longer count. */
static ks_key key_of_checks(const ks_job *job, size_t workload)
{
    ks_arena arena = {0};
    const ks_checks all = ks_checks_of(&arena, job, workload, job->restriction_count);
    bool *used = ks_arena_alloc(&arena, job->constant_count, sizeof *used);
    ks_buf facts = {0};
    ks_put_u8(&facts, all.impossible);
    for (size_t p = 0; p < job->param_count; p++)
        ks_put_bytes(&facts,
                     (ks_bytes){all.domains[p].values, all.domains[p].count * sizeof(uint32_t)});
    for (const ks_check *check = all.checks; check < all.checks + all.check_count; check++) {
        ks_put_u64(&facts, check->restriction);
        ks_put_u64(&facts, check->first_term);
        ks_put_u64(&facts, check->term_count);
        for (size_t i = 0; i < check->term_count; i++)
            ks_job_mark_constants(job, check->terms[i], used);
    }
    ks_key key = key_of_inputs(job, workload, used);
    ks_buf_add(&facts, &key, sizeof key);
    key = ks_key_of(facts.data, facts.size);
    ks_buf_free(&facts);
    ks_arena_free(&arena);
    return key;
}

static size_t first_with(ks_map *firsts, ks_key key, size_t workload)
{
    if (ks_map_get(firsts, key) == KS_ABSENT)
        ks_map_put(firsts, key, workload);
    return ks_map_get(firsts, key);
}

size_t *ks_find_twins(const ks_job *job)
{
    size_t *twins = ks_alloc(job->workload_count, sizeof *twins);
    bool *used = ks_alloc(job->constant_count, sizeof *used);
    for (size_t r = 0; r < job->restriction_count; r++)
        ks_job_mark_constants(job, job->restrictions[r].expr, used);
    ks_map by_inputs = {0};
    ks_map by_checks = {0};
    for (size_t w = 0; job->workload_count > 1 && w < job->workload_count; w++) {
        size_t first = first_with(&by_inputs, key_of_inputs(job, w, used), w);
        bool has_no_candidate = job->candidates && job->workloads[w].values[0].count == 0;
        twins[w] = first < w          ? twins[first]
                   : has_no_candidate ? w
                                      : first_with(&by_checks, key_of_checks(job, w), w);
    }
    ks_map_free(&by_inputs);
    ks_map_free(&by_checks);
    free(used);
    return twins;
}
