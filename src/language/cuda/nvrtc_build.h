/* Compiles CUDA C++ with NVRTC. */
#ifndef KS_LANGUAGE_CUDA_NVRTC_BUILD_H
#define KS_LANGUAGE_CUDA_NVRTC_BUILD_H

#include "variant/artifact.h"
#include "variant/program.h"

/* Loads NVRTC, and adds its exact version to identity. */
bool ks_nvrtc_identify(ks_buf *identity, ks_error *err);

typedef struct {
    int major, minor; /* its version */
    int archs[64];    /* 90 for sm_90, in rising order */
    size_t arch_count;
} ks_nvrtc_range;

/* Loads NVRTC, and finds what it can compile for. */
bool ks_nvrtc_find_range(ks_nvrtc_range *range, ks_error *err);

/* Fails with KS_BAD_INPUT when NVRTC cannot make code for arch, such as "sm_90a". */
bool ks_nvrtc_check_arch(const char *arch, ks_error *err);

bool ks_nvrtc_lacks_option(const char *option); /* false if NVRTC cannot be asked */

/* One call gives the PTX and the cubin. Precompiled headers are kept in the folder scratch. */
bool ks_nvrtc_build(const ks_program *program, const char *scratch, ks_build *build);

#endif
