/* The source of one variant of a Triton kernel: the Python file, then a literal KSWEEP_VARIANT that
 * holds all else that decides the compile. compiler/embed/triton/compile.py reads it. */
#ifndef KS_VARIANT_TRITON_SOURCE_H
#define KS_VARIANT_TRITON_SOURCE_H

#include "job/job.h"

/* Adds the source to out. Of an integer argument it keeps only what Triton specialises on, so
 * workloads of like sizes share their programs. */
bool ks_triton_source(const ks_job *job, const ks_value *slots, ks_arena *scratch, ks_buf *out,
                      ks_error *err);

#endif
