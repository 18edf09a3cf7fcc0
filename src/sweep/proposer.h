/* Draws points from the lanes' searches in turn, no faster than they can be used, and keeps the
 * time limits. */
#ifndef KS_SWEEP_PROPOSER_H
#define KS_SWEEP_PROPOSER_H

#include "sweep/dealer.h"
#include "sweep/options.h"
#include "sweep/prepared_job.h"
#include "sweep/task.h"

typedef struct ks_proposer ks_proposer;

/* Borrows all it is given. The scheduler only tells it how much room there is. */
ks_proposer *ks_proposer_create(const ks_prepared_job *job, const ks_lanes *lanes,
                                const ks_scheduler *scheduler, const ks_sweep_options *options,
                                ks_error *err);
void ks_proposer_destroy(ks_proposer *proposer); /* accepts NULL */

typedef struct {
    const ks_lane *lane;
    const uint32_t *point; /* good until the next call */
    int64_t number;
} ks_proposal;

typedef enum {
    KS_PROPOSER_READY,
    KS_PROPOSER_WAIT,  /* for results */
    KS_PROPOSER_AGAIN, /* a search was busy skipping points, and may have one at once */
    KS_PROPOSER_FAILED,
} ks_proposer_news;

ks_proposer_news ks_proposer_next(ks_proposer *proposer, ks_proposal *proposal, ks_error *err);

typedef enum { KS_PACE_FULL, KS_PACE_SPARING, KS_PACE_NONE } ks_own_pace;

/* From now on, a model that has teams has room when one of them does. Any other goes at this pace:
 * sparing is no more than its ranks can start on. */
void ks_proposer_use_dealer(ks_proposer *proposer, const ks_dealer *dealer, ks_own_pace pace);

/* A served job's variants, and a team's, come from elsewhere. Each is admitted, which gives its
 * number, and the proposer is drained when no more will come. */
bool ks_proposer_has_room(const ks_proposer *proposer, const ks_lane *lane);
int64_t ks_proposer_admit(ks_proposer *proposer, const ks_lane *lane);
void ks_proposer_drain(ks_proposer *proposer);

/* Call once for each task that comes out of the planner, with a program or without. False if it is
 * not wanted, as when its search has withdrawn it for holding up the end. */
bool ks_proposer_take_compiled(ks_proposer *proposer, const ks_task *task);

/* Offers the task's search the cost of its twin, or NaN, in place of a measurement. If that is
 * taken, the task needs only ending, and gets no row. */
bool ks_proposer_pass_over(ks_proposer *proposer, const ks_task *task, double twin_cost);

/* A proposal is in flight until it is ended, with or without a result. A lane whose time is up
 * still waits for those of its proposals that have reached a device. */
void ks_proposer_note_on_device(ks_proposer *proposer, const ks_lane *lane);
void ks_proposer_end(ks_proposer *proposer, const ks_lane *lane, bool was_on_device);

/* Gives a lane's search the result of a proposal or of an earlier run; NaN is a failure. */
void ks_proposer_tell(ks_proposer *proposer, const ks_lane *lane, const uint32_t *point,
                      double cost);

/* After that, what the row needed: time to compile and to run, registers and shared memory. */
void ks_proposer_note_needs(ks_proposer *proposer, const ks_lane *lane, const uint32_t *point,
                            const ks_row *row);

/* Call for each proposal that gets a row. The others are made again after a bookmark. */
void ks_proposer_note_row(ks_proposer *proposer, const ks_lane *lane, const ks_row *row);

/* For a bookmark. The first is false if a search has no place to go on from. */
bool ks_proposer_save(const ks_proposer *proposer, ks_buf *out);
void ks_proposer_restore(ks_proposer *proposer, ks_reader *in);

/* Goes on from an earlier run's row: after its proposal, and from its time. */
void ks_proposer_go_on_from(ks_proposer *proposer, const ks_lane *lane, int64_t number,
                            double elapsed_s);

/* Closes the lanes whose time is up or whose search is satisfied, and withdraws stragglers. Returns
 * the time left, maybe infinite. */
double ks_proposer_keep_time(ks_proposer *proposer, const ks_observer *observer);

/* At the end, if a confidence was asked for: says how likely more search is to pay. */
void ks_proposer_say_outlook(const ks_proposer *proposer, const ks_observer *observer);

void ks_proposer_close(ks_proposer *proposer, const ks_lane *lane); /* as another's clock says */
bool ks_proposer_has_closed(const ks_proposer *proposer, const ks_lane *lane);

void ks_proposer_abandon(ks_proposer *proposer, const ks_lane *lane); /* it has no device left */
bool ks_proposer_has_abandoned(const ks_proposer *proposer, const ks_lane *lane);

/* False once the task's lane is abandoned or, but in the finals, out of time. */
bool ks_proposer_wants(const ks_proposer *proposer, const ks_task *task);

bool ks_proposer_has_any_in_flight(const ks_proposer *proposer);
bool ks_proposer_has_any_on_device(const ks_proposer *proposer);
bool ks_proposer_is_done(const ks_proposer *proposer);
bool ks_proposer_learns(const ks_proposer *proposer);  /* some lane's proposals depend on results */
double ks_proposer_total(const ks_proposer *proposer); /* of all lanes, earlier runs included */
double ks_proposer_elapsed_s(const ks_proposer *proposer, const ks_lane *lane);

#endif
