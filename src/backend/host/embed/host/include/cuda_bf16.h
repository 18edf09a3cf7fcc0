#pragma once

#include "cuda_fp16.h"

#define __KS_ONE __nv_bfloat16
#define __KS_TWO __nv_bfloat162
#define __KS_RAW __nv_bfloat16_raw
#define __KS_TWO_RAW __nv_bfloat162_raw
#define __KS_MANTISSA_BITS 7
#define __KS_NAME(__before, __after) __before##bfloat16##__after
#include "../short_float.h"

typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;

inline __nv_bfloat162 __bfloat162bfloat162(__nv_bfloat16 __a) { return {__a, __a}; }
