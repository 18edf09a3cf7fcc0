/* Deals proposals to teams, and keeps each until its team has answered for it. It does no I/O and
 * reads no clock, so a simulation can drive it.
 *
 * A team holds what keeps its hands busy, and some seconds' work at its own recent pace. So all
 * teams run dry at about the same time, however they differ. */
#ifndef KS_SWEEP_DEALER_H
#define KS_SWEEP_DEALER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct ks_dealer ks_dealer;

typedef struct {
    size_t lane;
    int64_t number;
    const uint32_t *point; /* good until the next deal */
} ks_dealt;

ks_dealer *ks_dealer_create(size_t team_count, size_t model_count, size_t param_count);
void ks_dealer_destroy(ks_dealer *dealer); /* accepts NULL */

/* A team has devices of one model. What it holds when it is removed can be taken back. */
void ks_dealer_add_team(ks_dealer *dealer, size_t team, size_t model, size_t compilers,
                        size_t devices);
void ks_dealer_remove_team(ks_dealer *dealer, size_t team);
bool ks_dealer_take_back(ks_dealer *dealer, size_t model, ks_dealt *dealt);

bool ks_dealer_has_team(const ks_dealer *dealer, size_t model);
bool ks_dealer_has_room(const ks_dealer *dealer, size_t model);
size_t ks_dealer_held(const ks_dealer *dealer); /* by teams, or to be taken back */

/* There must be room. Copies the point. */
void ks_dealer_deal(ks_dealer *dealer, size_t model, ks_dealt dealt);

/* The next proposal that a team has been dealt but not sent. */
bool ks_dealer_next_unsent(ks_dealer *dealer, size_t team, uint32_t *ticket, ks_dealt *dealt);

/* Ends a deal. False if the team does not hold that ticket. */
bool ks_dealer_finish(ks_dealer *dealer, size_t team, uint32_t ticket, double now_s,
                      ks_dealt *dealt);

#endif
