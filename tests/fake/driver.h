/* What the files of the test-only libcuda.so.1 share. It runs no GPU code, and all its times are
 * scripted. Device memory is this process's own, and work is done as soon as it is queued. */
#ifndef FAKE_DRIVER_H
#define FAKE_DRIVER_H

#include "node.h"

#include <cuda.h>

#pragma GCC visibility push(hidden)

enum { FAKE_NAME_BYTES = 512, FAKE_PLAIN_SHARED_BYTES = 48 << 10 };
enum { FAKE_TEXTURE_ALIGNMENT = 512, FAKE_PITCH_ALIGNMENT = 32, FAKE_MAX_3D_AXIS = 64 };

enum { FAKE_MAX_PARAMS = 128, FAKE_MAX_RANK = 5 };

struct CUfunc_st {
    char name[FAKE_NAME_BYTES];
    int registers, max_threads, static_shared_bytes, max_dynamic_shared_bytes;
    int cluster[3]; /* from __cluster_dims__, or 0 */
    int allows_large_clusters;
    unsigned param_count, param_bytes[FAKE_MAX_PARAMS];
};

/* What is inside a CUtensorMap. */
typedef struct {
    const char *address;
    uint32_t type, rank, swizzle, promotion, fill, box[FAKE_MAX_RANK];
    uint32_t shape[FAKE_MAX_RANK], stride_bytes[FAKE_MAX_RANK - 1];
} fake_tensor_map;

typedef struct {
    int gpu;        /* of the context, or -1 */
    CUresult crash; /* of a kernel; after a wait has reported it, every call does */
    bool crash_is_known;
    /* Since a module was last loaded: */
    bool any_call_failed;
    float scripted_ms; /* asked for by the last launch, or 0 */
} fake_process;

extern fake_process fake;

/* What this call must fail with, before it has any effect, or CUDA_SUCCESS. */
CUresult fake_verdict(const char *function);

/* Whether the GPU gets this launch of `scripted` wrong. */
bool fake_miscounts(void);

/* When the work that is now on a stream will be done. */
double fake_clock_ms(CUstream stream);
/* Queues a launch that takes so long. */
void fake_spend(CUstream stream, double time_ms);
/* Holds the GPU until *gate reaches `open`, or the host waits. */
void fake_hold(CUstream stream, const uint32_t *gate, uint32_t open);
/* Notes any other work on a stream. */
void fake_touch(CUstream stream);

/* Does nothing unless the name is that of a kernel in cuda_views.c. */
void fake_run_view_kernel(const char *name, void **arguments);

/* With FAKE_GPU_CALLS, logs all that a launch is given. */
void fake_log_call(CUfunction kernel, const CUlaunchConfig *config, void **arguments);

/* Marks an event or an array, which ksweep may leave to go with its context, as no leak. */
void *fake_left_to_context(void *object);

#pragma GCC visibility pop

/* Set by the test-only CUPTI, and called after each launch. */
typedef void (*fake_tracer_type)(const char *kernel, CUstream stream, double start_ms,
                                 double end_ms);
extern fake_tracer_type fake_tracer;

/* The body of every entry point: the work is done only if no error is scripted for this call. */
#define FAKE_CALL(work) ((fake_last = fake_verdict(__func__)) ? fake_last : (work))
#define FAKE_DO(work) FAKE_CALL(((void)(work), CUDA_SUCCESS))
extern __attribute__((visibility("hidden"))) CUresult fake_last;

#endif
