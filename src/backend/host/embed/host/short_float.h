/* One 16-bit float type and its pair, in software. cuda_fp16.h and cuda_bf16.h each include this,
 * after naming the types and giving the width of the mantissa. Arithmetic is done in doubles and
 * rounded to nearest even. */

#ifndef __KS_SHORT_FLOAT
#define __KS_SHORT_FLOAT

template <int __mantissa> inline float __ks_widen(unsigned short __bits)
{
    if (__mantissa == 7)
        return __uint_as_float(unsigned(__bits) << 16);
    unsigned __moved = (__bits & 0x8000u) << 16 | (__bits & 0x7fffu) << 13;
    if ((__bits & 0x7c00) == 0x7c00)
        return __uint_as_float(__moved | 0x7f800000);
    return __uint_as_float(__moved) * __uint_as_float((127 + 112) << 23);
}

template <int __mantissa> inline unsigned short __ks_narrow(double __value)
{
    const int __bias = (1 << (14 - __mantissa)) - 1;
    const unsigned __infinity = 0x7fff >> __mantissa << __mantissa;
    if (__value != __value)
        return 0x7fff;
    unsigned long long __bits = __double_as_longlong(__value);
    unsigned __sign = __bits >> 48 & 0x8000;
    int __exponent = int(__bits >> 52 & 0x7ff) - 1023 + __bias;
    int __dropped = 52 - __mantissa + (__exponent < 1 ? 1 - __exponent : 0);
    if (__dropped > 53)
        return __sign;
    unsigned long long __digits = (__bits & ((1ull << 52) - 1)) | 1ull << 52;
    __digits += (1ull << (__dropped - 1)) - 1 + (__digits >> __dropped & 1);
    /* The leading digit adds the last 1 to the exponent, and so does a carry. */
    unsigned __result =
        ((__exponent < 1 ? 0 : __exponent - 1) << __mantissa) + (__digits >> __dropped);
    return __sign | (__result < __infinity ? __result : __infinity);
}

#define __KS_SHORT_FROM(__T)                                                                       \
    __KS_ONE(__T __a) : __x(__ks_narrow<__KS_MANTISSA_BITS>(__a)) {}

#define __KS_SHORT_OPERATOR(__op, __name)                                                          \
    inline __KS_ONE operator __op(const __KS_ONE &__a, const __KS_ONE &__b)                        \
    {                                                                                              \
        return double(__a) __op double(__b);                                                       \
    }                                                                                              \
    inline __KS_TWO operator __op(const __KS_TWO &__a, const __KS_TWO &__b)                        \
    {                                                                                              \
        return {__a.x __op __b.x, __a.y __op __b.y};                                               \
    }                                                                                              \
    inline __KS_ONE &operator __op##=(__KS_ONE &__a, const __KS_ONE &__b)                          \
    {                                                                                              \
        return __a = __a __op __b;                                                                 \
    }                                                                                              \
    inline __KS_TWO &operator __op##=(__KS_TWO &__a, const __KS_TWO &__b)                          \
    {                                                                                              \
        return __a = __a __op __b;                                                                 \
    }                                                                                              \
    inline __KS_ONE __name(__KS_ONE __a, __KS_ONE __b) { return __a __op __b; }                    \
    inline __KS_ONE __name##_rn(__KS_ONE __a, __KS_ONE __b) { return __a __op __b; }               \
    inline __KS_TWO __name##2(__KS_TWO __a, __KS_TWO __b) { return __a __op __b; }                 \
    inline __KS_TWO __name##2_rn(__KS_TWO __a, __KS_TWO __b) { return __a __op __b; }

#define __KS_SHORT_COMPARISON(__op, __name)                                                        \
    inline bool operator __op(const __KS_ONE &__a, const __KS_ONE &__b)                            \
    {                                                                                              \
        return float(__a) __op float(__b);                                                         \
    }                                                                                              \
    inline bool __name(__KS_ONE __a, __KS_ONE __b)                                                 \
    {                                                                                              \
        return __a __op __b && !__hisnan(__a) && !__hisnan(__b);                                   \
    }                                                                                              \
    inline __KS_TWO __name##2(__KS_TWO __a, __KS_TWO __b)                                          \
    {                                                                                              \
        return {int(__name(__a.x, __b.x)), int(__name(__a.y, __b.y))};                             \
    }

#define __KS_SHORT_FUNCTION(__one, __two, __result)                                                \
    inline __KS_ONE __one(__KS_ONE __value)                                                        \
    {                                                                                              \
        float __a = __value;                                                                       \
        return __result;                                                                           \
    }                                                                                              \
    inline __KS_TWO __two(__KS_TWO __a) { return {__one(__a.x), __one(__a.y)}; }

#define __KS_SHORT_BINARY(__name, __suffix, __result)                                              \
    inline __KS_ONE __name##__suffix(__KS_ONE __a, __KS_ONE __b) { return __result; }              \
    inline __KS_TWO __name##2##__suffix(__KS_TWO __a, __KS_TWO __b)                                \
    {                                                                                              \
        return {__name##__suffix(__a.x, __b.x), __name##__suffix(__a.y, __b.y)};                   \
    }

#define __KS_SHORT_FMA(__suffix, __result)                                                         \
    inline __KS_ONE __hfma##__suffix(__KS_ONE __a, __KS_ONE __b, __KS_ONE __c)                     \
    {                                                                                              \
        double __sum = double(__a) * double(__b) + double(__c);                                    \
        return __result;                                                                           \
    }                                                                                              \
    inline __KS_TWO __hfma2##__suffix(__KS_TWO __a, __KS_TWO __b, __KS_TWO __c)                    \
    {                                                                                              \
        return {__hfma##__suffix(__a.x, __b.x, __c.x), __hfma##__suffix(__a.y, __b.y, __c.y)};     \
    }

#define __KS_SHORT_TO_INTEGER(__name, __T) __KS_TO_INTEGER(__name, __KS_ONE, __T)
#endif

struct alignas(2) __KS_RAW {
    unsigned short x;
};

struct alignas(4) __KS_TWO_RAW {
    unsigned short x, y;
};

struct alignas(2) __KS_ONE {
    unsigned short __x;
    __KS_ONE() = default;
    constexpr __KS_ONE(const __KS_RAW &__raw) : __x(__raw.x) {}
    __KS_SHORT_FROM(float)
    __KS_SHORT_FROM(double)
    __KS_SHORT_FROM(int)
    __KS_SHORT_FROM(unsigned)
    __KS_SHORT_FROM(long)
    __KS_SHORT_FROM(unsigned long)
    __KS_SHORT_FROM(long long)
    __KS_SHORT_FROM(unsigned long long)
    operator float() const { return __ks_widen<__KS_MANTISSA_BITS>(__x); }
    operator __KS_RAW() const { return {__x}; }
};

struct alignas(4) __KS_TWO {
    __KS_ONE x, y;
    __KS_TWO() = default;
    constexpr __KS_TWO(const __KS_ONE &__a, const __KS_ONE &__b) : x(__a), y(__b) {}
    constexpr __KS_TWO(const __KS_TWO_RAW &__raw) : x(__KS_RAW{__raw.x}), y(__KS_RAW{__raw.y}) {}
    operator __KS_TWO_RAW() const { return {x.__x, y.__x}; }
};

inline __KS_ONE __KS_NAME(__float2, )(float __a) { return __a; }
inline __KS_ONE __KS_NAME(__float2, _rn)(float __a) { return __a; }
inline __KS_ONE __KS_NAME(__double2, )(double __a) { return __a; }
inline __KS_ONE __KS_NAME(__int2, _rn)(int __a) { return __a; }
inline __KS_ONE __KS_NAME(__uint2, _rn)(unsigned __a) { return __a; }
inline __KS_ONE __KS_NAME(__short2, _rn)(short __a) { return __a; }
inline __KS_ONE __KS_NAME(__ushort_as_, )(unsigned short __a) { return __KS_RAW{__a}; }
inline __KS_ONE __KS_NAME(__short_as_, )(short __a) { return __KS_RAW{(unsigned short)__a}; }
inline unsigned short __KS_NAME(__, _as_ushort)(__KS_ONE __a) { return __a.__x; }
inline short __KS_NAME(__, _as_short)(__KS_ONE __a) { return __a.__x; }
inline float __KS_NAME(__, 2float)(__KS_ONE __a) { return __a; }
__KS_SHORT_TO_INTEGER(__KS_NAME(__, 2int), int)
__KS_SHORT_TO_INTEGER(__KS_NAME(__, 2uint), unsigned)

inline __KS_TWO __KS_NAME(make_, 2)(__KS_ONE __a, __KS_ONE __b) { return {__a, __b}; }
inline __KS_TWO __KS_NAME(__halves2, 2)(__KS_ONE __a, __KS_ONE __b) { return {__a, __b}; }
inline __KS_TWO __KS_NAME(__float2, 2_rn)(float __a) { return {__a, __a}; }
inline __KS_TWO __KS_NAME(__floats2, 2_rn)(float __a, float __b) { return {__a, __b}; }
inline __KS_TWO __KS_NAME(__float22, 2_rn)(float2 __a) { return {__a.x, __a.y}; }
inline __KS_TWO __KS_NAME(__low2, 2)(__KS_TWO __a) { return {__a.x, __a.x}; }
inline __KS_TWO __KS_NAME(__high2, 2)(__KS_TWO __a) { return {__a.y, __a.y}; }
inline __KS_TWO __KS_NAME(__lows2, 2)(__KS_TWO __a, __KS_TWO __b) { return {__a.x, __b.x}; }
inline __KS_TWO __KS_NAME(__highs2, 2)(__KS_TWO __a, __KS_TWO __b) { return {__a.y, __b.y}; }
inline __KS_TWO __lowhigh2highlow(__KS_TWO __a) { return {__a.y, __a.x}; }
inline float2 __KS_NAME(__, 22float2)(__KS_TWO __a) { return {__a.x, __a.y}; }
inline __KS_ONE __KS_NAME(__low2, )(__KS_TWO __a) { return __a.x; }
inline __KS_ONE __KS_NAME(__high2, )(__KS_TWO __a) { return __a.y; }
inline float __low2float(__KS_TWO __a) { return __a.x; }
inline float __high2float(__KS_TWO __a) { return __a.y; }

inline bool __hisnan(__KS_ONE __a) { return __builtin_isnan(float(__a)); }
inline int __hisinf(__KS_ONE __a) { return __builtin_isinf_sign(float(__a)); }

__KS_SHORT_OPERATOR(+, __hadd)
__KS_SHORT_OPERATOR(-, __hsub)
__KS_SHORT_OPERATOR(*, __hmul)
__KS_SHORT_OPERATOR(/, __hdiv)
__KS_SHORT_COMPARISON(==, __heq)
__KS_SHORT_COMPARISON(!=, __hne)
__KS_SHORT_COMPARISON(<, __hlt)
__KS_SHORT_COMPARISON(<=, __hle)
__KS_SHORT_COMPARISON(>, __hgt)
__KS_SHORT_COMPARISON(>=, __hge)
__KS_SHORT_FUNCTION(__hneg, __hneg2, -__a)
__KS_SHORT_FUNCTION(__habs, __habs2, fabsf(__a))
__KS_SHORT_FUNCTION(hceil, h2ceil, ceilf(__a))
__KS_SHORT_FUNCTION(hcos, h2cos, cosf(__a))
__KS_SHORT_FUNCTION(hexp, h2exp, expf(__a))
__KS_SHORT_FUNCTION(hexp2, h2exp2, exp2f(__a))
__KS_SHORT_FUNCTION(hexp10, h2exp10, exp10f(__a))
__KS_SHORT_FUNCTION(hfloor, h2floor, floorf(__a))
__KS_SHORT_FUNCTION(hlog, h2log, logf(__a))
__KS_SHORT_FUNCTION(hlog2, h2log2, log2f(__a))
__KS_SHORT_FUNCTION(hlog10, h2log10, log10f(__a))
__KS_SHORT_FUNCTION(hrcp, h2rcp, 1 / __a)
__KS_SHORT_FUNCTION(hrint, h2rint, rintf(__a))
__KS_SHORT_FUNCTION(hrsqrt, h2rsqrt, rsqrtf(__a))
__KS_SHORT_FUNCTION(hsin, h2sin, sinf(__a))
__KS_SHORT_FUNCTION(hsqrt, h2sqrt, sqrtf(__a))
__KS_SHORT_FUNCTION(htanh, h2tanh, tanhf(__a))
__KS_SHORT_FUNCTION(htrunc, h2trunc, truncf(__a))

inline __KS_ONE operator+(const __KS_ONE &__a) { return __a; }
inline __KS_ONE operator-(const __KS_ONE &__a) { return __hneg(__a); }
inline __KS_TWO operator-(const __KS_TWO &__a) { return __hneg2(__a); }
inline __KS_TWO __h2div(__KS_TWO __a, __KS_TWO __b) { return __a / __b; }

__KS_SHORT_BINARY(__hmax, , fmaxf(__a, __b))
__KS_SHORT_BINARY(__hmin, , fminf(__a, __b))
__KS_SHORT_BINARY(__hmax, _nan, __a > __b || __a != __a ? __a : __b)
__KS_SHORT_BINARY(__hmin, _nan, __a < __b || __a != __a ? __a : __b)
__KS_SHORT_BINARY(__hadd, _sat, __saturatef(__a + __b))
__KS_SHORT_BINARY(__hsub, _sat, __saturatef(__a - __b))
__KS_SHORT_BINARY(__hmul, _sat, __saturatef(__a *__b))
__KS_SHORT_FMA(, __sum)
__KS_SHORT_FMA(_relu, __sum < 0 ? 0 : __sum)
__KS_SHORT_FMA(_sat, __sum > 1 ? 1 : __sum > 0 ? __sum : 0)

#undef __KS_ONE
#undef __KS_TWO
#undef __KS_RAW
#undef __KS_TWO_RAW
#undef __KS_MANTISSA_BITS
#undef __KS_NAME
