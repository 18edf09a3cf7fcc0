/* Ends the writing of a results file in a thread of its own: syncs the journal, builds FILE and
 * removes the journal, the last two as far as a deadline allows. */
#ifndef KS_STORE_CLOSER_H
#define KS_STORE_CLOSER_H

#include "store/build_scheduler.h"
#include "store/output_lock.h"

typedef struct ks_closer ks_closer;

/* All three are the closer's alone until it has been waited for. */
typedef struct {
    ks_output_lock *lock;
    ks_appender *journal;
    ks_build_scheduler *builds;
    bool complete, needs_build;
} ks_closing;

ks_closer *ks_closer_create(void);
void ks_closer_destroy(ks_closer *closer); /* wait first, if it has begun */

void ks_closer_limit(ks_closer *closer, double seconds);
void ks_closer_begin(ks_closer *closer, ks_closing closing);
bool ks_closer_is_done(const ks_closer *closer);
bool ks_closer_wait(ks_closer *closer, bool *is_gathered, ks_error *err);

#endif
