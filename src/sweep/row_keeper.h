/* What happens to each finished row: it is stored, or relayed to rank 0, and then counted and
 * offered to the leaders. */
#ifndef KS_SWEEP_ROW_KEEPER_H
#define KS_SWEEP_ROW_KEEPER_H

#include "sweep/job_parts.h"
#include "sweep/job_warnings.h"
#include "sweep/resume.h"

typedef struct {
    uint64_t succeeded, failed; /* rows that stand, those of earlier runs included */
    uint64_t corrected;         /* rows that a failure in the finals has replaced */
    bool any_succeeded;
    bool any_succeeded_now;              /* in this run */
    uint64_t origins[KS_NO_PROGRAM + 1]; /* this run's rows, by ks_program_origin */
} ks_row_counts;

typedef struct ks_row_keeper ks_row_keeper;

/* Lives in arena, and borrows parts and warnings. */
ks_row_keeper *ks_row_keeper_create(const ks_job_parts *parts, ks_job_warnings *warnings,
                                    const ks_earlier *earlier, ks_arena *arena);
const ks_row_counts *ks_row_keeper_counts(const ks_row_keeper *keeper);

typedef struct {
    ks_row *row;
    const char *log;
    int rank;
    ks_program_origin origin;
} ks_finished_row;

/* Gives the row's cost for its search. The task's variant needs only its job and its point. */
bool ks_row_keeper_add(ks_row_keeper *keeper, const ks_task *task, ks_finished_row finished,
                       double *cost, ks_error *err);

#endif
