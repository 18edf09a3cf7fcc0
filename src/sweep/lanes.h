/* How a sweep is divided. Only times from one model of device compare, so each workload on each
 * model is a lane, with its own search and its own winner. None of this changes during a sweep. */
#ifndef KS_SWEEP_LANES_H
#define KS_SWEEP_LANES_H

#include "cluster/members.h"
#include "source/variant.h"
#include "sweep/scheduler.h"

typedef struct {
    ks_device_info limits;
    ks_target target;
    int queue; /* its number in the scheduler */
} ks_device_model;

typedef struct {
    size_t index, workload;
    const ks_device_model *model;
} ks_lane;

typedef struct {
    const ks_lane *items; /* a model's lanes lie together, in the order of the workloads */
    size_t count;
    const ks_device_model *models;
    size_t model_count;
    const ks_rank_powers *ranks;
} ks_lanes;

/* With compile_only there is one model, of cluster->arch, which has no devices. */
ks_lanes ks_lanes_of(const ks_cluster *cluster, size_t workload_count, bool compile_only,
                     ks_key family, ks_arena *arena);

#endif
