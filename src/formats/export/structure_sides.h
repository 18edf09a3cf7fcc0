/* Which sides of a split each structure is on. Starts as {0}, and holds a key for each. */
#ifndef KS_FORMATS_EXPORT_STRUCTURE_SIDES_H
#define KS_FORMATS_EXPORT_STRUCTURE_SIDES_H

#include "formats/export/row_filter.h"

typedef struct {
    ks_map sides;   /* a bit for each ks_side */
    ks_key *shared; /* those that are on both */
    size_t shared_count, shared_capacity;
    size_t counts[2]; /* on each side, with the shared ones */
} ks_structure_sides;

void ks_structure_sides_free(ks_structure_sides *self);

void ks_structure_sides_add(ks_structure_sides *self, ks_key structure, ks_side side);
bool ks_structure_is_on(const ks_structure_sides *self, ks_key structure, ks_side side);

/* Gives each shared structure to one side, by lot. Were they all to go to the first, a family whose
 * workloads differ only in their sizes would leave nothing to test on. */
void ks_structure_sides_part(ks_structure_sides *self, double test_fraction, uint64_t seed);

#endif
