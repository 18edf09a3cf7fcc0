#include "search/patience.h"

#include <math.h>

enum { LEADERS = 4, LEAST_TIMED = 4, DOUBLINGS_IN_A_BUDGET = 4 };

#define LEAST_S 2
#define TIMES_THE_USUAL 2
#define TIMES_A_LEADERS 1.5 /* the fastest kernels are often among the slowest to compile */

void ks_patience_note_time(ks_patience *self, double seconds)
{
    self->timed++;
    self->sum_of_log_s += log(fmax(seconds, 1e-3));
}

double ks_patience_s(const ks_patience *self, const ks_trials *trials)
{
    double own_size = ks_space_size(trials->space, NULL) / KS_MAX(trials->shard_count, 1);
    if (self->timed < KS_MAX(trials->pending_count, (size_t)LEAST_TIMED) ||
        trials->leader_count == 0 || trials->pending_count >= self->most_pending ||
        (double)trials->count > own_size / 2)
        return INFINITY;
    double seconds = fmax(TIMES_THE_USUAL * exp(self->sum_of_log_s / (double)self->timed), LEAST_S);
    for (size_t i = 0; i < LEADERS && i < trials->leader_count; i++)
        seconds = fmax(seconds, TIMES_A_LEADERS * trials->all[trials->leaders[i]].work_s);
    /* When many are withdrawn, the slow ones are not the exception. */
    return seconds * exp2(floor(DOUBLINGS_IN_A_BUDGET * (double)self->withdrawn / trials->budget));
}
