#include "backend/cuda/scene.h"

#include "backend/cuda/module.h"

enum { FLUSH_L2_MULTIPLE = 5, PERSISTING_ARCH = 80, THREADS = 256, BLOCKS_PER_MULTIPROCESSOR = 8 };

static uint64_t flush_bytes(const ks_gpu_scene *self)
{
    return (uint64_t)KS_MAX(self->gpu->l2_bytes, 1) * FLUSH_L2_MULTIPLE;
}

bool ks_gpu_scene_prepare(ks_chain *chain, ks_gpu_scene *self, const ks_launch_order *order)
{
    return !order->flush_l2 || self->flush_buffer ||
           KS_CU(chain, cuMemAlloc, &self->flush_buffer, flush_bytes(self));
}

bool ks_gpu_scene_release_lines(ks_chain *chain, const ks_gpu_scene *self,
                                const ks_launch_order *order)
{
    if (!order->flush_l2 || self->gpu->arch < PERSISTING_ARCH)
        return true;
    CUresult result = ks_cu.cuCtxResetPersistingL2Cache();
    /* A slice of a GPU has no such lines. */
    return result == CUDA_ERROR_NOT_SUPPORTED || result == CUDA_ERROR_UNSUPPORTED_LIMIT ||
           ks_driver_check(chain, result, "cuCtxResetPersistingL2Cache", false);
}

static bool read_through(ks_chain *chain, const ks_gpu_scene *self, CUdeviceptr buffer,
                         uint64_t bytes)
{
    unsigned blocks = (unsigned)self->gpu->multiprocessors * BLOCKS_PER_MULTIPROCESSOR;
    return KS_CU(chain, cuLaunchKernel, self->sweep, blocks, 1, 1, THREADS, 1, 1, 0, self->stream,
                 (void *[]){&buffer, &bytes}, NULL);
}

static bool flush(ks_chain *chain, const ks_gpu_scene *self)
{
    uint64_t bytes = flush_bytes(self);
    return self->sweep ? read_through(chain, self, self->flush_buffer, bytes)
                       : KS_CU(chain, cuMemsetD8Async, self->flush_buffer, 0, bytes, self->stream);
}

size_t ks_gpu_scene_kernels(const ks_gpu_scene *self, const ks_launch_order *order)
{
    if (!self->sweep || order->flush_l2)
        return self->sweep != NULL;
    uint64_t bytes = 0;
    for (size_t i = 0; i < order->preload_count; i++)
        bytes += order->preloads[i].bytes;
    return bytes <= (uint64_t)self->gpu->l2_bytes ? order->preload_count : 0;
}

static bool preload(ks_chain *chain, const ks_gpu_scene *self, const ks_launch_order *order)
{
    for (size_t i = 0, count = ks_gpu_scene_kernels(self, order); i < count; i++)
        if (!read_through(chain, self, order->preloads[i].from, order->preloads[i].bytes))
            return false;
    return true;
}

bool ks_gpu_scene_set(ks_chain *chain, const ks_gpu_scene *self, const ks_launch_order *order)
{
    for (size_t i = 0; i < order->restore_count; i++) {
        const ks_transfer *restore = &order->restores[i];
        if (restore->bytes && !KS_CU(chain, cuMemcpyDtoDAsync, restore->to, restore->from,
                                     restore->bytes, self->stream))
            return false;
    }
    return ks_gpu_images_fill(chain, ks_gpu_module_images(order->module), self->stream) &&
           (order->flush_l2 ? flush(chain, self) : preload(chain, self, order));
}
