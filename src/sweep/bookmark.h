/* Where a large sweep stood when its file was closed, so that a resume need not read the rows. It
 * is kept in the compile cache, under a key of the file's state and of all that decides which rows
 * stand. So one that is lost or out of date is only a miss. */
#ifndef KS_SWEEP_BOOKMARK_H
#define KS_SWEEP_BOOKMARK_H

#include "sweep/job_parts.h"

/* What earlier runs left. */
typedef struct {
    uint64_t rows, failed; /* of those that stand */
    bool any_succeeded;    /* at what this run does: compiling, or measuring */
    bool any_ran;
    bool is_complete;
    bool may_be_replaced; /* some row, by one of this run's */
    ks_timer timer;       /* what would have taken their times on a GPU, if they have any */
} ks_earlier;

/* For a run that has replaced no row, and whose rows are all safe. `so_far` includes its own. */
void ks_bookmark_save(const ks_job_parts *parts, ks_file_state file, const ks_earlier *so_far);

/* Tells the proposer and the leaders, and fills in *earlier; or is false, and does nothing. */
bool ks_bookmark_restore(const ks_job_parts *parts, ks_file_state file, ks_earlier *earlier);

#endif
