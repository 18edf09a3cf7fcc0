/* The binary of a program with a host function among its entries is a shared library, not a cubin.
 * nvcc links it with a CUDA runtime of its own, and it exports these C functions. Each returns 0 or
 * a cudaError_t, whose meaning, or the function's own complaint, it then writes to `message`. */
#ifndef KS_VARIANT_FUNCTION_LIBRARY_H
#define KS_VARIANT_FUNCTION_LIBRARY_H

#include <stddef.h>

enum { KS_LIBRARY_MESSAGE_BYTES = 256 };

/* A host function. It gets `stream`, and handles that use it, where it asks for them. */
typedef int (*ks_library_function)(void **arguments, void *stream, char *message);

/* Gives entry number `index`: a CUfunction, or a ks_library_function. */
#define KS_LIBRARY_ENTRY "ksweep_entry"
typedef int (*ks_library_entry)(size_t index, void **entry, char *message);

/* Gives the place of a __constant__ or __device__ variable, by its mangled name. */
#define KS_LIBRARY_SYMBOL "ksweep_symbol"
typedef int (*ks_library_symbol)(const char *name, void **address, size_t *bytes, char *message);

/* Destroys the handles that its functions were given. Call it before unloading the library. */
#define KS_LIBRARY_CLOSE "ksweep_close"
typedef void (*ks_library_close)(void);

#endif
