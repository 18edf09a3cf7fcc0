/* Second opinions on the failures of a device that has never yet worked. It does no I/O.
 *
 * A runner can tell its device's faults from a variant's only by a plan that worked before. A GPU
 * that is bad from the start, with its memory held by a stray process, say, has none. It would also
 * fail faster than the others succeed, and so take most of the work. */
#ifndef KS_SWEEP_DEVICE_HEALTH_H
#define KS_SWEEP_DEVICE_HEALTH_H

#include "runner/report.h"
#include "sweep/task.h"

typedef struct ks_device_health ks_device_health;

/* Lives in arena. Borrows scheduler, which tells it what devices there are. */
ks_device_health *ks_device_health_create(const ks_scheduler *scheduler, size_t rank_count,
                                          ks_arena *arena);

/* Each rank is KS_ANY_RANK for none. */
typedef struct {
    int judge;         /* the report does not stand: this rank should measure the task again */
    int unfit;         /* this rank's device should be retired */
    const char *cause; /* of that */
} ks_health_verdict;

/* Takes every report, and keeps the task's `appeal` up to date. */
ks_health_verdict ks_device_health_review(ks_device_health *health, ks_task *task,
                                          const ks_report *report, int rank);

#endif
