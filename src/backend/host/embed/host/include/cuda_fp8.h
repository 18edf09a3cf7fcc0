/* The two 8-bit floats and their packs, in software. Conversions round to nearest even. */
#pragma once

#include "cuda_bf16.h"

typedef unsigned char __nv_fp8_storage_t;
typedef unsigned short __nv_fp8x2_storage_t;
typedef unsigned __nv_fp8x4_storage_t;
typedef enum __nv_saturation_t { __NV_NOSAT, __NV_SATFINITE } __nv_saturation_t;
typedef enum __nv_fp8_interpretation_t { __NV_E4M3, __NV_E5M2 } __nv_fp8_interpretation_t;

#define __KS_HOW __nv_saturation_t __saturation, __nv_fp8_interpretation_t __kind

/* The code after the largest number is NaN in e4m3, and infinity in e5m2. */
inline __nv_fp8_storage_t __nv_cvt_double_to_fp8(double __a, __KS_HOW)
{
    const int __mantissa = __kind == __NV_E4M3 ? 3 : 2, __least = __kind == __NV_E4M3 ? -6 : -14;
    const int __most = (__kind == __NV_E4M3 ? 0x7e : 0x7b) + (__saturation == __NV_NOSAT);
    if (__a != __a)
        return 0x7f;
    double __size = __builtin_fmin(__builtin_fabs(__a), 1e6);
    int __exponent = __size < __builtin_ldexp(1, __least) ? __least : __builtin_ilogb(__size);
    int __code = ((__exponent - __least) << __mantissa) +
                 int(__builtin_rint(__builtin_ldexp(__size, __mantissa - __exponent)));
    return (__builtin_signbit(__a) ? 0x80 : 0) | (__code < __most ? __code : __most);
}

inline __half_raw __nv_cvt_fp8_to_halfraw(__nv_fp8_storage_t __a, __nv_fp8_interpretation_t __kind)
{
    if ((__a & 0x7f) > (__kind == __NV_E4M3 ? 0x7e : 0x7c))
        return {0x7fff};
    if (__kind == __NV_E5M2)
        return {(unsigned short)(__a << 8)};
    return __half(256 * float(__ushort_as_half((__a & 0x80) << 8 | (__a & 0x7f) << 7)));
}

inline __half2_raw __nv_cvt_fp8x2_to_halfraw2(__nv_fp8x2_storage_t __a,
                                              __nv_fp8_interpretation_t __kind)
{
    return __half2(__nv_cvt_fp8_to_halfraw(__a, __kind), __nv_cvt_fp8_to_halfraw(__a >> 8, __kind));
}

#define __KS_TO_FP8(__name, __One, __Two, __Wide)                                                  \
    inline __nv_fp8x2_storage_t __nv_cvt_##__name##2_to_fp8x2(__Two __a, __KS_HOW)                 \
    {                                                                                              \
        const __One *__lanes = (const __One *)&__a;                                                \
        return __nv_cvt_double_to_fp8(__Wide(__lanes[0]), __saturation, __kind) |                  \
               __nv_cvt_double_to_fp8(__Wide(__lanes[1]), __saturation, __kind) << 8;              \
    }
#define __KS_BOTH_TO_FP8(__name, __One, __Two, __Wide)                                             \
    inline __nv_fp8_storage_t __nv_cvt_##__name##_to_fp8(__One __a, __KS_HOW)                      \
    {                                                                                              \
        return __nv_cvt_double_to_fp8(__Wide(__a), __saturation, __kind);                          \
    }                                                                                              \
    __KS_TO_FP8(__name, __One, __Two, __Wide)
__KS_TO_FP8(double, double, double2, double)
__KS_BOTH_TO_FP8(float, float, float2, float)
__KS_BOTH_TO_FP8(halfraw, __half_raw, __half2_raw, __half)
__KS_BOTH_TO_FP8(bfloat16raw, __nv_bfloat16_raw, __nv_bfloat162_raw, __nv_bfloat16)

#define __KS_FP8_NUMBER(__Self, __kind, __T, __value)                                              \
    explicit __Self(__T __a) : __x(__nv_cvt_double_to_fp8(__a, __NV_SATFINITE, __kind)) {}         \
    explicit operator __T() const                                                                  \
    {                                                                                              \
        float __a = __half(__nv_cvt_fp8_to_halfraw(__x, __kind));                                  \
        return __value;                                                                            \
    }
#define __KS_FP8_INTEGER(__Self, __kind, __T)                                                      \
    __KS_FP8_NUMBER(__Self, __kind, __T, __ks_saturate<__T>(__builtin_trunc(__a)))
#define __KS_FP8_INTEGERS(__Self, __kind, __T)                                                     \
    __KS_FP8_INTEGER(__Self, __kind, signed __T) __KS_FP8_INTEGER(__Self, __kind, unsigned __T)
#define __KS_FP8_PAIR(__Self, __kind, __T, __name)                                                 \
    explicit __Self(__T __a) : __x(__nv_cvt_##__name##2_to_fp8x2(__a, __NV_SATFINITE, __kind)) {}

#define __KS_FP8(__One, __Two, __Four, __kind)                                                     \
    struct __One {                                                                                 \
        __nv_fp8_storage_t __x;                                                                    \
        __One() = default;                                                                         \
        __KS_FP8_NUMBER(__One, __kind, float, __a)                                                 \
        __KS_FP8_NUMBER(__One, __kind, double, __a)                                                \
        __KS_FP8_NUMBER(__One, __kind, __half, __a)                                                \
        __KS_FP8_NUMBER(__One, __kind, __nv_bfloat16, __a)                                         \
        __KS_FP8_INTEGERS(__One, __kind, char)                                                     \
        __KS_FP8_INTEGERS(__One, __kind, short)                                                    \
        __KS_FP8_INTEGERS(__One, __kind, int)                                                      \
        __KS_FP8_INTEGERS(__One, __kind, long)                                                     \
        __KS_FP8_INTEGERS(__One, __kind, long long)                                                \
        explicit operator bool() const { return __x & 0x7f; }                                      \
    };                                                                                             \
    struct __Two {                                                                                 \
        __nv_fp8x2_storage_t __x;                                                                  \
        __Two() = default;                                                                         \
        __KS_FP8_PAIR(__Two, __kind, float2, float)                                                \
        __KS_FP8_PAIR(__Two, __kind, double2, double)                                              \
        __KS_FP8_PAIR(__Two, __kind, __half2, halfraw)                                             \
        __KS_FP8_PAIR(__Two, __kind, __nv_bfloat162, bfloat16raw)                                  \
        explicit operator __half2() const { return __nv_cvt_fp8x2_to_halfraw2(__x, __kind); }      \
        explicit operator float2() const { return __half22float2(operator __half2()); }            \
    };                                                                                             \
    struct __Four {                                                                                \
        __nv_fp8x4_storage_t __x;                                                                  \
        __Four() = default;                                                                        \
        __Four(__Two __low, __Two __high) : __x(__low.__x | unsigned(__high.__x) << 16) {}         \
        explicit __Four(__half2 __a, __half2 __b) : __Four(__Two(__a), __Two(__b)) {}              \
        explicit __Four(__nv_bfloat162 __a, __nv_bfloat162 __b)                                    \
            : __Four(__Two(__a), __Two(__b)) {}                                                    \
        explicit __Four(float4 __a)                                                                \
            : __Four(__Two(*(float2 *)&__a), __Two(((float2 *)&__a)[1])) {}                        \
        explicit operator float4() const                                                           \
        {                                                                                          \
            const __One *__lanes = (const __One *)&__x;                                            \
            return {float(__lanes[0]), float(__lanes[1]), float(__lanes[2]), float(__lanes[3])};   \
        }                                                                                          \
    };
__KS_FP8(__nv_fp8_e4m3, __nv_fp8x2_e4m3, __nv_fp8x4_e4m3, __NV_E4M3)
__KS_FP8(__nv_fp8_e5m2, __nv_fp8x2_e5m2, __nv_fp8x4_e5m2, __NV_E5M2)
