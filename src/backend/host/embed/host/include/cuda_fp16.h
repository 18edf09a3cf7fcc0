#pragma once

#define __KS_ONE __half
#define __KS_TWO __half2
#define __KS_RAW __half_raw
#define __KS_TWO_RAW __half2_raw
#define __KS_MANTISSA_BITS 10
#define __KS_NAME(__before, __after) __before##half##__after
#include "../short_float.h"

typedef __half half;
typedef __half2 half2;
typedef __half __nv_half;
typedef __half2 __nv_half2;

inline __half2 __half2half2(__half __a) { return {__a, __a}; }
