/* Gets the ranks ready: their cores, their compilers and their devices. All ranks call each
 * function together, and get the same verdict. */
#ifndef KS_SWEEP_CREW_H
#define KS_SWEEP_CREW_H

#include "cluster/world.h"
#include "compiler/pool.h"
#include "runner/runner.h"
#include "sweep/observer.h"

typedef enum { KS_WANT_AUTO, KS_WANT_CUDA, KS_WANT_HOST, KS_WANT_CUDA_IF_ANY } ks_device_wish;

typedef struct {
    ks_device_wish device;
    bool compile_only; /* no rank takes a device */
    int64_t compilers; /* for each rank; 0 for one on each of its cores */
    const char *arch;  /* NULL for each GPU's own */
} ks_crew_options;

/* Plain data, so that it can be sent as it is. */
typedef struct {
    char host[72];
    int64_t cores; /* that it may run on, perhaps with other ranks */
    int64_t compilers;
    int64_t visible_gpus;
    char no_gpu[160]; /* why it sees none */
    bool has_device;
    ks_device_info device;
    char arch[16];
} ks_member;

typedef struct {
    ks_world *world;
    ks_crew_options options;
    ks_member *members; /* for each rank */
    size_t size;
    ks_pool *pool;
    ks_runner *runner; /* NULL on a rank that only compiles */
    bool on_host;
    size_t unused_gpus; /* known on rank 0 */
    ks_buf compilers;   /* their versions, a line each, NVRTC's first */
    ks_error no_gpu;    /* why this rank sees none */
} ks_crew;

/* Takes this rank's cores, and starts looking for devices. Borrows world. */
void ks_crew_start(ks_crew *crew, ks_world *world, const ks_crew_options *options);

/* Starts the compilers, and binds ranks to devices. language and timing are read on rank 0, and
 * the other ranks get its timing. */
bool ks_crew_assemble(ks_crew *crew, ks_language language, ks_timing *timing,
                      const ks_observer *observer, ks_error *err);

/* Ends this rank's children. The members stay. */
void ks_crew_dismiss(ks_crew *crew);
void ks_crew_free(ks_crew *crew);

#define KS_DEFAULT_ARCH "sm_90" /* for PTX, where there is no GPU to ask */

#endif
