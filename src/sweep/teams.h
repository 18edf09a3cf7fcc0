/* Rank 0's side of a job's teams. One rank can plan, send and store only so many variants a second.
 * Past that, the ranks form teams whose leads do all this, and rank 0 only deals out points and
 * stores their rows. A lead that falls silent is replaced, and its points are dealt again. */
#ifndef KS_SWEEP_TEAMS_H
#define KS_SWEEP_TEAMS_H

#include "sweep/pipeline.h"

typedef struct ks_teams ks_teams;

/* Divides the ranks into teams of up to `size` devices, and gives the parts a dealer. NULL if that
 * makes fewer than `least`. Borrows parts, and the count of the teams that this sweep has had. */
ks_teams *ks_teams_create(ks_job_parts *parts, size_t size, size_t least, uint32_t *numbers);
void ks_teams_destroy(ks_teams *teams); /* accepts NULL; dismisses those that are left */

void ks_teams_receive(ks_teams *teams, const ks_message *message); /* one from a lead */

/* Call before and after each step of the pipeline. */
void ks_teams_review(ks_teams *teams);
void ks_teams_send(ks_teams *teams);

bool ks_teams_are_gone(const ks_teams *teams); /* as they are soon after the search */

#endif
