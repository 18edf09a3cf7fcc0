/* Compiles with the real Triton, in a Python child ($KSWEEP_PYTHON, or python3) that starts at the
 * first call and lives as long as this process. Its files go under scratch. Needs no GPU. */
#ifndef KS_LANGUAGE_TRITON_PYTHON_H
#define KS_LANGUAGE_TRITON_PYTHON_H

#include "variant/artifact.h"
#include "variant/program.h"

/* Adds to identity all that decides its output; the first line is like "Triton 3.6.0". */
bool ks_triton_identify(const char *scratch, ks_buf *identity, ks_error *err);

/* Has no deadline: the caller's process group is killed instead. On failure the reason is in
 * build->log. A Python that died is replaced at the next call. */
bool ks_triton_compile(const ks_program *program, const char *scratch, ks_build *build);

#endif
