/* Compiles CUDA C++ with NVRTC. */
#ifndef KS_COMPILER_CUDA_BUILD_H
#define KS_COMPILER_CUDA_BUILD_H

#include "variant/artifact.h"
#include "variant/program.h"

/* Loads NVRTC, and adds its exact version to identity. */
bool ks_cuda_compiler(ks_buf *identity, ks_error *err);

/* Fails with KS_BAD_INPUT when NVRTC cannot make code for arch, such as "sm_90a". */
bool ks_cuda_check_arch(const char *arch, ks_error *err);

/* One call gives the PTX and the cubin. Precompiled headers are kept in the folder scratch. */
bool ks_cuda_build(const ks_program *program, const char *scratch, ks_build *build);

#endif
