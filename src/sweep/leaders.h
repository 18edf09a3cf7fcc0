/* Keeps each lane's best variants, and then runs its finals: they are measured in turn, round after
 * round, on one device. If all fail, the next best take their places. It does no I/O and reads no
 * clock. */
#ifndef KS_SWEEP_LEADERS_H
#define KS_SWEEP_LEADERS_H

#include "runner/report.h"
#include "sweep/prepared_job.h"
#include "sweep/task.h"

typedef struct ks_leaders ks_leaders;

/* Borrows all it is given. The scheduler tells it what devices there are. */
ks_leaders *ks_leaders_create(const ks_prepared_job *job, const ks_lanes *lanes,
                              const ks_scheduler *scheduler, const ks_observer *observer);
void ks_leaders_destroy(ks_leaders *leaders); /* accepts NULL */

/* Takes any row, and returns its cost for the search: NaN for a failure. Until some row of the lane
 * has a value for the objective, time stands in. */
double ks_leaders_offer(ks_leaders *leaders, const ks_lane *lane, const uint32_t *point,
                        const ks_row *row);

/* Whether a point is among those that the finals will be chosen from, for now. */
bool ks_leaders_has(const ks_leaders *leaders, const ks_lane *lane, const uint32_t *point);

/* For a bookmark: all that the rows offered so far have left here. */
void ks_leaders_save(const ks_leaders *leaders, ks_buf *out);
void ks_leaders_restore(ks_leaders *leaders, ks_reader *in);

/* The lane's finals, of an earlier run, stand unless it gets another row. */
void ks_leaders_keep_finals(ks_leaders *leaders, const ks_lane *lane);

double ks_leaders_best_ms(const ks_leaders *leaders, const ks_lane *lane); /* or NaN */
const ks_lane *ks_leaders_latest(const ks_leaders *leaders); /* to get a good row; or NULL */

/* Chooses the finalists. The finals get a share of the time that the search took. */
void ks_leaders_begin_finals(ks_leaders *leaders, const ks_lane *lane, double searched_s);

typedef struct {
    enum { KS_FINALS_TURN, KS_FINALS_WAIT, KS_FINALS_JUDGED, KS_FINALS_OVER } news;
    /* With TURN: measure this point, and give the result to ks_leaders_take_turn. */
    ks_final_turn turn;
    const uint32_t *point;
    int64_t proposal;
    /* With JUDGED, which comes once: what turn.rank found, but for the number of its device. */
    ks_final *finals;
    size_t final_count;
} ks_finals_step;

ks_finals_step ks_leaders_step(ks_leaders *leaders, const ks_lane *lane, ks_arena *arena);
void ks_leaders_take_turn(ks_leaders *leaders, const ks_task *task, const ks_report *report,
                          int rank);

#endif
