/* Libraries that are loaded at run time, so that ksweep starts where they are missing. */
#ifndef KS_BASE_LIBRARY_H
#define KS_BASE_LIBRARY_H

#include "base/error.h"

/* A member of a table of functions, with the name and type that the library's header gives it. */
#define KS_FUNCTION_MEMBER(name) __typeof__ (&(name))(name);

/* Quotes a name after expanding it: NVIDIA's headers turn cuMemAlloc into cuMemAlloc_v2. */
#define KS_QUOTE(name) KS_QUOTE_AS_IS(name)
#define KS_QUOTE_AS_IS(name) #name

/* Sets the function pointer at `member`. A missing function is noted in *missing, if given. */
void ks_library_bind(void *library, const char *name, void *member, const char **missing);

/* Opens one of the CUDA toolkit's libraries, whose `names` end with NULL. If the environment
 * `variable` is set, that is its path. Else it tries the `built` one, $CUDA_HOME, $CUDA_PATH, the
 * loader's path and /usr/local/cuda. `title` is for the error. */
void *ks_cuda_library_open(const char *title, const char *variable, const char *built,
                           const char *const *names, ks_error *err);

#endif
