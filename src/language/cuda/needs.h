/* What a kernel's text shows about how it must be compiled, before any compiler has seen it. */
#ifndef KS_LANGUAGE_CUDA_NEEDS_H
#define KS_LANGUAGE_CUDA_NEEDS_H

#include "job/job.h"

/* Why nvcc must compile it, such as "sum.cu includes <vector>"; or NULL. It names only what NVRTC
 * is sure to refuse. Whatever it misses is found when NVRTC does refuse it. */
const char *ks_reason_for_nvcc(const ks_job *job, const ks_kernel *kernel, ks_arena *arena);

/* Whether it, or a header of the job, mentions what only the likes of sm_90a have. */
bool ks_mentions_own_arch(const ks_job *job, const ks_kernel *kernel);

/* Whether a header of this name comes with the host's compiler. */
bool ks_is_system_header(const char *name);

#endif
