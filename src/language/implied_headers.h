/* nvcc includes some standard headers by itself, so CUDA code uses INFINITY, INT_MAX or std::sqrt
 * with no #include. NVRTC includes none. */
#ifndef KS_LANGUAGE_IMPLIED_HEADERS_H
#define KS_LANGUAGE_IMPLIED_HEADERS_H

#include "job/job.h"

/* Adds an #include line for each standard header with a name that the kernel's files or the job's
 * headers use, but neither declare nor include. A text that NVRTC can compile as it is gets none.
 */
void ks_implied_includes(const ks_job *job, const ks_kernel *kernel, ks_buf *out);

/* Whether each variant has a macro of this name: a parameter, a define or a -D option. */
bool ks_is_job_macro(const ks_job *job, const char *name);

#endif
