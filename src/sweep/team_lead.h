/* The lead of a team, on any rank but 0. It reads the job itself, takes points from rank 0, and has
 * its own ranks compile and measure them. Rank 0 gets back only rows: see relay.h. */
#ifndef KS_SWEEP_TEAM_LEAD_H
#define KS_SWEEP_TEAM_LEAD_H

#include "cluster/members.h"

typedef struct ks_team_lead ks_team_lead;

/* It does nothing until it is told to lead. Borrows cluster. */
ks_team_lead *ks_team_lead_create(const ks_cluster *cluster);
void ks_team_lead_destroy(ks_team_lead *lead);

/* Takes any message that is not for the worker; and a STOP. Only reading the job blocks. */
void ks_team_lead_receive(ks_team_lead *lead, const ks_message *message);

/* Does a few milliseconds' work at most, and says whether there is more at once. */
bool ks_team_lead_step(ks_team_lead *lead);

#endif
