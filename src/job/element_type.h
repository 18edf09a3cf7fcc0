/* The types of kernel arguments. */
#ifndef KS_JOB_ELEMENT_TYPE_H
#define KS_JOB_ELEMENT_TYPE_H

#include "base/value.h"

typedef enum {
    KS_TYPE_BOOL,
    KS_TYPE_INT8,
    KS_TYPE_UINT8,
    KS_TYPE_INT16,
    KS_TYPE_UINT16,
    KS_TYPE_INT32,
    KS_TYPE_UINT32,
    KS_TYPE_INT64,
    KS_TYPE_UINT64,
    KS_TYPE_HALF, /* this and all after it are floating-point */
    KS_TYPE_BFLOAT16,
    KS_TYPE_FLOAT,
    KS_TYPE_DOUBLE,
    KS_TYPE_FP8_E4M3, /* it has no infinities */
    KS_TYPE_FP8_E5M2,
} ks_scalar;

/* float4 is four lanes of float. Fills and comparisons see an array as its flat run of scalars. */
typedef struct {
    ks_scalar scalar;
    uint32_t lanes;
} ks_type;

/* Takes CUDA's, C's and NumPy's names: float32, unsigned int, __half2, __nv_bfloat16, uchar4. */
bool ks_type_parse(const char *name, ks_type *type, ks_error *err);

const char *ks_scalar_name(ks_scalar scalar); /* int32, half, bfloat16, float, double... */
size_t ks_scalar_bytes(ks_scalar scalar);
bool ks_scalar_is_float(ks_scalar scalar);

/* Writes a number as items[index]. Floats round to nearest even, and finite ones
 * saturate in eight bits, as in CUDA's conversions. An integer type drops the
 * fraction, and the result is false when the number is out of its range, or is no number. */
bool ks_scalar_store(ks_scalar scalar, void *items, size_t index, ks_value number);

/* Reads items[index] as KS_INT or KS_FLOAT. A uint64 past INT64_MAX comes as KS_FLOAT. */
ks_value ks_scalar_load(ks_scalar scalar, const void *items, size_t index);

#endif
