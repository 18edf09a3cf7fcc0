/* NVIDIA's profiling library, loaded at run time. */
#ifndef KS_BACKEND_CUDA_CUPTI_H
#define KS_BACKEND_CUDA_CUPTI_H

#include "base/error.h"

/* Tries $KSWEEP_CUPTI, and then the toolkit's places. NULL if it is missing, or ksweep was built
 * without its headers. The library stays for as long as the process. */
void *ks_cupti_library(ks_error *err);

/* Takes the CUptiResult of a call, and says whether it worked. */
bool ks_cupti_check(int result, const char *name, ks_error *err);

#endif
