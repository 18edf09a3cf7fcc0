/* The proposals that have no row yet, in the order they were made. A bookmark needs them. */
#ifndef KS_SWEEP_OWED_POINTS_H
#define KS_SWEEP_OWED_POINTS_H

#include "base/buffer.h"

typedef struct ks_owed_points ks_owed_points;

ks_owed_points *ks_owed_points_create(size_t lane_count, size_t param_count);
void ks_owed_points_destroy(ks_owed_points *owed);

void ks_owed_points_add(ks_owed_points *owed, size_t lane, int64_t number, const uint32_t *point);
void ks_owed_points_remove(ks_owed_points *owed, size_t lane, int64_t number); /* if it is there */

void ks_owed_points_list(const ks_owed_points *owed, size_t lane, ks_buf *points); /* end to end */

#endif
