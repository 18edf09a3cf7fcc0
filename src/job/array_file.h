/* Arrays in files: NumPy's .npy, or raw little-endian scalars. */
#ifndef KS_JOB_ARRAY_FILE_H
#define KS_JOB_ARRAY_FILE_H

#include "base/hash.h"
#include "job/element_type.h"

typedef struct {
    ks_scalar scalar; /* complex numbers are pairs of these */
    size_t count;     /* of scalars */
    void *items;      /* in C order and this machine's byte order; the caller frees them */
    ks_digest digest; /* of the file */
} ks_array;

/* Reads a .npy file or, when `raw` is given, a file of nothing but such scalars. */
bool ks_array_read(const char *path, const ks_scalar *raw, ks_array *array, ks_error *err);

/* The same checks, count and digest without the memory: items is NULL. */
bool ks_array_describe(const char *path, const ks_scalar *raw, ks_array *array, ks_error *err);

#endif
