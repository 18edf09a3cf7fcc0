/* Finds nvcc, and the libraries that it can link. */
#ifndef KS_LANGUAGE_CUDA_NVCC_H
#define KS_LANGUAGE_CUDA_NVCC_H

#include "base/buffer.h"

typedef struct {
    const char *path;            /* absolute */
    const char *version;         /* "13.0.88" */
    const char *host_compiler;   /* "gcc 12.2.0" */
    const char *include_folder;  /* "" if its headers are among the system's */
    const char *library_folders; /* with colons between them */
    bool takes_seed;             /* it has --frandom-seed */
    uint64_t stamp;              /* stands for all that decides its output; never 0 */
} ks_nvcc;

/* Tries $KSWEEP_NVCC, the toolkit of the NVRTC in use, $CUDA_HOME, $CUDA_PATH and $PATH, and asks
 * that nvcc about itself. The answer, or the failure, lasts as long as the process. */
const ks_nvcc *ks_nvcc_find(ks_error *err);

bool ks_nvcc_takes_option(const char *option); /* false if nvcc is missing */

/* Where another of the toolkit's programs is, such as "nvdisasm": beside nvcc, or where nvcc is
 * looked for. NULL if it is missing. */
const char *ks_toolkit_program(const char *name, ks_arena *arena);

/* The file of a library such as "cublas" in one of `folders`, which has colons between them. */
const char *ks_library_in(const char *folders, const char *name, ks_arena *arena); /* or NULL */

/* The same for the toolkit's folders, $LIBRARY_PATH, $LD_LIBRARY_PATH and the system's. */
const char *ks_nvcc_library(const ks_nvcc *nvcc, const char *name, ks_arena *arena);

#endif
