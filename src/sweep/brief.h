/* What rank 0 tells a rank that is to lead a team. */
#ifndef KS_SWEEP_BRIEF_H
#define KS_SWEEP_BRIEF_H

#include "sweep/options.h"
#include "sweep/prepared_job.h"

typedef struct {
    int rank;
    bool has_device; /* that still works */
} ks_team_member;

typedef struct {
    const char *job_path;
    ks_key job_key;
    ks_sweep_options options; /* only what a lead needs of them */
    uint64_t journal_id;
    ks_timer timer;
    size_t team_count;
    int queue; /* of the team's model */
    const ks_team_member *members;
    size_t member_count;
} ks_brief;

void ks_brief_encode(ks_buf *out, const ks_brief *brief);
ks_brief ks_brief_decode(ks_reader *in, ks_arena *arena); /* copies all that it needs there */

/* Equal only if two ranks have read the same job, so that a point means the same to both. */
ks_key ks_job_key(const ks_prepared_job *job);

#endif
