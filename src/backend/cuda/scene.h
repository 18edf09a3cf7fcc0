/* What comes before each launch, outside its time: restores, the copies for views, and a flush
 * or preloads. */
#ifndef KS_BACKEND_CUDA_SCENE_H
#define KS_BACKEND_CUDA_SCENE_H

#include "backend/cuda/driver.h"

/* Starts as zeros, but for the first two. */
typedef struct {
    const ks_device_info *gpu;
    CUstream stream;
    /* The kernel ks_sweep, which flushes by reading and so leaves no lines to be written back in
     * the next launch's time. Without it the flush writes, as in every file that was timed by
     * events, and nothing is preloaded. */
    CUfunction sweep;
    CUdeviceptr flush_buffer;
} ks_gpu_scene;

bool ks_gpu_scene_prepare(ks_chain *chain, ks_gpu_scene *scene, const ks_launch_order *order);

/* A flush cannot push out persisting and evict-last lines, so this makes them ordinary ones first.
 * It is the host's doing: the last launch must have ended, and the next not be queued. */
bool ks_gpu_scene_release_lines(ks_chain *chain, const ks_gpu_scene *scene,
                                const ks_launch_order *order);

/* Queues it on the scene's stream. */
bool ks_gpu_scene_set(ks_chain *chain, const ks_gpu_scene *scene, const ks_launch_order *order);

/* How many launches of ks_sweep that ends with. */
size_t ks_gpu_scene_kernels(const ks_gpu_scene *scene, const ks_launch_order *order);

#endif
