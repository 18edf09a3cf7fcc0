/* Compiles CUDA C++ with nvcc. */
#ifndef KS_LANGUAGE_CUDA_NVCC_BUILD_H
#define KS_LANGUAGE_CUDA_NVCC_BUILD_H

#include "variant/artifact.h"
#include "variant/program.h"

/* Gives the PTX and a cubin, or for a program with host functions the library that
 * variant/function_library.h describes. It has no deadline: the caller's process group is killed.
 */
bool ks_nvcc_build(const ks_program *program, const char *scratch, ks_build *build);

#endif
