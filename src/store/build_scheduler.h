/* Decides when FILE is built, and builds it in a thread of its own. */
#ifndef KS_STORE_BUILD_SCHEDULER_H
#define KS_STORE_BUILD_SCHEDULER_H

#include "store/appender.h"
#include "store/output_lock.h"

typedef struct ks_build_scheduler ks_build_scheduler;

/* Borrows the lock, which must still have its `previous`. */
ks_build_scheduler *ks_build_scheduler_create(const ks_output_lock *lock);
void ks_build_scheduler_destroy(ks_build_scheduler *scheduler); /* accepts NULL; cancels a build */

/* These make a build dearer: more bytes in parts, and a row that may replace one. `rows` counts old
 * and new, up to that one. */
void ks_build_scheduler_refer(ks_build_scheduler *scheduler, uint64_t bytes);
void ks_build_scheduler_replace(ks_build_scheduler *scheduler, uint64_t rows);

/* Never waits. Reports a build that failed, or starts one if it is time. */
bool ks_build_scheduler_poll(ks_build_scheduler *scheduler, ks_synced synced, ks_error *err);

/* Cancels a build that is under way, and waits for one of all that is synced. That one is given
 * up, which is no failure, once it is not expected to end by the deadline. */
bool ks_build_scheduler_finish(ks_build_scheduler *scheduler, ks_synced synced, bool complete,
                               const ks_deadline *deadline, bool *is_built, ks_error *err);

#endif
