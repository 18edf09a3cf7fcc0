#ifndef KS_LANGUAGE_CUDA_PREAMBLE_H
#define KS_LANGUAGE_CUDA_PREAMBLE_H

#include "variant/program.h"

/* If the source opens by including the toolkit's headers, adds those lines to out, and the pragma
 * that ends a precompiled header. Repeated at the top of a variant, before its macros, they are the
 * same in every variant, so NVRTC parses them once. */
void ks_preamble_of(const ks_job *job, const char *source, ks_library library, ks_buf *out);

#endif
