#include "sweep/lanes.h"

#include "backend/limits.h"

#include <string.h>

ks_lanes ks_lanes_of(const ks_cluster *cluster, size_t workload_count, bool compile_only,
                     ks_key family, size_t first_device, ks_arena *arena)
{
    ks_rank_powers *ranks = ks_arena_alloc(arena, cluster->size, sizeof *ranks);
    ks_device_model *models = ks_arena_alloc(arena, cluster->size, sizeof *models);
    const char *backend = cluster->backend->name;
    int count = 0;
    for (size_t rank = 0; rank < cluster->size; rank++) {
        const ks_member *member = &cluster->members[rank];
        int model = 0;
        while (model < count && strcmp(models[model].limits.name, member->device.name) != 0)
            model++;
        if (member->has_device && model == count)
            models[count++] =
                (ks_device_model){member->device, {member->arch, backend, family}, model};
        ranks[rank] =
            (ks_rank_powers){(size_t)member->compilers, member->has_device ? model : KS_NO_MODEL};
    }
    if (compile_only)
        models[count++] = (ks_device_model){ks_limits_of_arch(ks_arch_number(cluster->arch)),
                                            {cluster->arch, backend, family},
                                            KS_NO_MODEL};
    ks_lane *lanes = ks_arena_alloc(arena, count * workload_count, sizeof *lanes);
    for (size_t i = 0; i < count * workload_count; i++)
        lanes[i] = (ks_lane){i, i % workload_count, &models[i / workload_count],
                             first_device + i % workload_count};
    return (ks_lanes){lanes, count * workload_count, models, count, ranks};
}

size_t ks_lane_neighbours(const ks_lanes *lanes, const ks_lane *lane, bool with_later_workloads,
                          size_t *indices, size_t most)
{
    size_t workloads = lanes->count / lanes->model_count;
    size_t count = 0;
    for (size_t step = 1; step <= most; step++) {
        if (count < most && step <= lane->workload)
            indices[count++] = lane->index - step;
        if (count < most && step < lanes->model_count)
            indices[count++] = (lane->index + step * workloads) % lanes->count;
        if (count < most && with_later_workloads && lane->workload + step < workloads)
            indices[count++] = lane->index + step;
    }
    return count;
}
