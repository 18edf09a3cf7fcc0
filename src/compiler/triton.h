/* Compiles Triton variants (variant/triton_source.h) with the real Triton, in a Python child that
 * lives as long as this process. Needs no GPU. */
#ifndef KS_COMPILER_TRITON_H
#define KS_COMPILER_TRITON_H

#include "variant/artifact.h"
#include "variant/program.h"

typedef struct ks_triton ks_triton;

/* Starts $KSWEEP_PYTHON, or python3, and keeps its files in a new folder under scratch. Adds to
 * identity all that decides its output; the first line is like "Triton 3.6.0". */
ks_triton *ks_triton_start(const char *scratch, ks_buf *identity, ks_error *err);

/* Has no deadline: the caller's process group is killed instead. On failure the reason is in
 * build->log. A Python that died is replaced at the next call. */
bool ks_triton_compile(ks_triton *triton, const ks_program *program, ks_build *build);

#endif
