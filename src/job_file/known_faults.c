#include "job_file/known_faults.h"

#include <string.h>

static ks_key key_of(const ks_candidate_place *at)
{
    return at->file ? ks_key_of(at->file, strlen(at->file)) : ks_key_of(&at->line, sizeof at->line);
}

void ks_known_faults_add(ks_known_faults *known, const ks_candidate_place *at, const char *reason,
                         const char *workload)
{
    ks_known_fault *fault = ks_arena_alloc(&known->arena, 1, sizeof *fault);
    fault->reason = ks_arena_strdup(&known->arena, reason);
    fault->workload = workload ? ks_arena_strdup(&known->arena, workload) : NULL;
    ks_map_put_pointer(&known->faults, key_of(at), fault);
}

const ks_known_fault *ks_known_faults_find(const ks_known_faults *known,
                                           const ks_candidate_place *at)
{
    return known && known->faults.count ? ks_map_get_pointer(&known->faults, key_of(at)) : NULL;
}

void ks_known_faults_free(ks_known_faults *known)
{
    ks_map_free(&known->faults);
    ks_arena_free(&known->arena);
}
