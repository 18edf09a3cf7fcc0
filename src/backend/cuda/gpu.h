/* What the files of the `cuda` device share. */
#ifndef KS_BACKEND_CUDA_GPU_H
#define KS_BACKEND_CUDA_GPU_H

#include "backend/cuda/driver.h"

enum { KS_GPU_RESULT_BYTES = 4096 };

struct ks_device {
    ks_device_info info;
    int threads_per_multiprocessor;
    CUstream stream;
    CUevent starts[KS_MAX_BATCH], ends[KS_MAX_BATCH];

    volatile uint32_t *gate; /* in pinned memory; NULL where streams cannot wait on a value */
    CUdeviceptr gate_address;
    CUdeviceptr flush_buffer;

    CUfunction poison, compare, checksum;
    CUdeviceptr results; /* KS_GPU_RESULT_BYTES, and as many pinned ones to read them into */
    void *host_results;
};

struct ks_module {
    CUmodule module;
    CUfunction function;
};

/* discover.c */
size_t ks_gpu_list(ks_device_info *devices, ks_error *err);
bool ks_gpu_find(ks_chain *chain, const char *uuid, CUdevice *handle, ks_device_info *info);

/* inspect.c */
ks_fault ks_gpu_load_checks(ks_device *gpu, ks_bytes binary, ks_error *err);
ks_fault ks_gpu_poison(ks_device *gpu, const ks_comparison *comparison, ks_error *err);
ks_fault ks_gpu_inspect(ks_device *gpu, const ks_region *regions, size_t region_count,
                        uint64_t *checksums, const ks_comparison *comparisons,
                        size_t comparison_count, ks_difference *differences, ks_error *err);

/* launch.c */
bool ks_gpu_prepare_timing(ks_chain *chain, ks_device *gpu);
ks_fault ks_gpu_launch(ks_device *gpu, const ks_launch_order *order, double *time_ms,
                       double *occupancy, ks_error *err);
ks_fault ks_gpu_sample(ks_device *gpu, const ks_launch_order *order, size_t count, double *times_ms,
                       ks_error *err);
ks_fault ks_gpu_repeat(ks_device *gpu, const ks_launch_order *order, size_t count, double *total_ms,
                       ks_error *err);

#endif
