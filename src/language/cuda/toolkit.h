/* Finds and loads NVRTC, and finds CUDA's headers. */
#ifndef KS_LANGUAGE_CUDA_TOOLKIT_H
#define KS_LANGUAGE_CUDA_TOOLKIT_H

#include "base/error.h"

#include <stddef.h>

typedef struct {
    void *library;
    char path[4096];
    const char *include_folders[2];
    size_t include_folder_count;
} ks_toolkit;

/* Tries $KSWEEP_NVRTC, the library of the build, $CUDA_HOME, $CUDA_PATH, the loader's path and
 * /usr/local/cuda. The result lasts as long as the process. */
const ks_toolkit *ks_toolkit_load(ks_error *err);

#endif
