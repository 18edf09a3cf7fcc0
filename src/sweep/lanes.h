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
    size_t finals_device; /* which of its model's, counting round and round */
} ks_lane;

typedef struct {
    const ks_lane *items; /* a model's lanes lie together, in the order of the workloads */
    size_t count;
    const ks_device_model *models;
    size_t model_count;
    const ks_rank_powers *ranks;
} ks_lanes;

/* With compile_only there is one model, of cluster->arch, which has no devices. The lanes'
 * finals are spread over the devices from first_device on. */
ks_lanes ks_lanes_of(const ks_cluster *cluster, size_t workload_count, bool compile_only,
                     ks_key family, size_t first_device, ks_arena *arena);

/* Lists up to `most` lanes that are likely to be like this one, and returns how many: the workloads
 * that the job lists next to its own, and its own on other models. */
size_t ks_lane_neighbours(const ks_lanes *lanes, const ks_lane *lane, bool with_later_workloads,
                          size_t *indices, size_t most);

static inline size_t ks_lane_model(const ks_lanes *lanes, const ks_lane *lane)
{
    return (size_t)(lane->model - lanes->models);
}

#endif
