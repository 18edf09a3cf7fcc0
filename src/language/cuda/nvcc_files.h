/* The files that nvcc is given, and what the lines that we add to a source leave in its PTX. */
#ifndef KS_LANGUAGE_CUDA_NVCC_FILES_H
#define KS_LANGUAGE_CUDA_NVCC_FILES_H

#include "variant/artifact.h"
#include "variant/program.h"

/* Writes KS_PROGRAM_FILE and the headers into an empty folder. The source gets `opening` before it,
 * and after it a marker for each entry and, if it has host functions, a library's exports. */
bool ks_nvcc_files_write(const ks_program *program, const char *opening, const char *folder,
                         ks_error *err);

/* Reads the markers into the build's entry and function_params, and adds the PTX to it without
 * them. On failure the reason is in its log. */
bool ks_nvcc_read_markers(const ks_program *program, const char *ptx, ks_build *build);

#endif
