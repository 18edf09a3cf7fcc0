/* Chooses the compiler and the exact architecture for a CUDA program, and compiles it. */
#ifndef KS_LANGUAGE_CUDA_COMPILE_H
#define KS_LANGUAGE_CUDA_COMPILE_H

#include "variant/artifact.h"
#include "variant/program.h"

bool ks_cuda_compile(const ks_program *program, const char *scratch, ks_build *build);

#endif
