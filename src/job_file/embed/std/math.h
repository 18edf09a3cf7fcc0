// Stands in for <math.h> under NVRTC, whose built-in functions take only floats or doubles.
// It uses only reserved names, since it follows the job's macros. A line that starts with __KS_ is
// left out for a job that never mentions the function at its end: see job_file/standard_headers.h.
#pragma once

#ifndef INFINITY
#define INFINITY __INFINITY__
#endif
#ifndef NAN
#define NAN __NAN__
#endif
#ifndef HUGE_VAL
#define HUGE_VAL ((double)__INFINITY__)
#define HUGE_VALF __INFINITY__
#endif

#ifndef MAXFLOAT
#define MAXFLOAT 3.4028234663852886e+38F
#endif
#ifndef FP_NAN
#define FP_NAN 0
#define FP_INFINITE 1
#define FP_ZERO 2
#define FP_SUBNORMAL 3
#define FP_NORMAL 4
#endif

#ifndef M_PI
#define M_E 2.718281828459045
#define M_LOG2E 1.4426950408889634
#define M_LOG10E 0.4342944819032518
#define M_LN2 0.6931471805599453
#define M_LN10 2.302585092994046
#define M_PI 3.141592653589793
#define M_PI_2 1.5707963267948966
#define M_PI_4 0.7853981633974483
#define M_1_PI 0.3183098861837907
#define M_2_PI 0.6366197723675814
#define M_2_SQRTPI 1.1283791670955126
#define M_SQRT2 1.4142135623730951
#define M_SQRT1_2 0.7071067811865476
#endif

namespace __ks_math
{
// What kinds of number some arguments are. Any other type has no __bits, and so no overload here.
enum { __integer = 1, __float = 2, __double = 4 };
template <class... __A> struct __kinds {
};
template <> struct __kinds<float> {
    enum { __bits = __float };
};
template <> struct __kinds<double> {
    enum { __bits = __double };
};
#define __KS_INTEGER(__T)                                                                          \
    template <> struct __kinds<__T> {                                                              \
        enum { __bits = __integer };                                                               \
    }
__KS_INTEGER(bool);
__KS_INTEGER(char);
__KS_INTEGER(signed char);
__KS_INTEGER(unsigned char);
__KS_INTEGER(short);
__KS_INTEGER(unsigned short);
__KS_INTEGER(int);
__KS_INTEGER(unsigned);
__KS_INTEGER(long);
__KS_INTEGER(unsigned long);
__KS_INTEGER(long long);
__KS_INTEGER(unsigned long long);

template <bool, class __R> struct __only {
};
template <class __R> struct __only<true, __R> {
    typedef __R __type;
};

// A set of the mixtures of kinds, one bit for each.
enum {
    __integers = 1 << __integer,
    __float_and_integers = 1 << (__float | __integer),
    // NVRTC cannot choose between float and double for these.
    __undecided = __integers | 1 << (__float | __double) | 1 << (__float | __double | __integer),
    __mixed = __undecided | __float_and_integers,
    __any = 0xff
};
template <int __set, class __R, class __A, class __B = __A, class __C = __A>
using __for = typename __only<(__set >> (int(__kinds<__A>::__bits) | int(__kinds<__B>::__bits) |
                                         int(__kinds<__C>::__bits)) &
                               1) != 0,
                              __R>::__type;
} // namespace __ks_math

// The first three convert their numbers to double. An empty pack makes a template yield to any
// other of its name, such as the kernel's own.
#define __KS_1(__R, __f)                                                                           \
    template <class __A, class... __N>                                                             \
    __device__ inline __ks_math::__for<__ks_math::__integers, __R, __A> __f(__A __a, __N... __n)   \
    {                                                                                              \
        return ::__f(double(__a), __n...);                                                         \
    }
#define __KS_2(__set, __f)                                                                         \
    template <class __A, class __B, class... __N>                                                  \
    __device__ inline __ks_math::__for<__ks_math::__set, double, __A, __B> __f(__A __a, __B __b,   \
                                                                               __N... __n)         \
    {                                                                                              \
        return ::__f(double(__a), double(__b), __n...);                                            \
    }
#define __KS_3(__set, __f)                                                                         \
    template <class __A, class __B, class __C, class... __N>                                       \
    __device__ inline __ks_math::__for<__ks_math::__set, double, __A, __B, __C> __f(               \
        __A __a, __B __b, __C __c, __N...)                                                         \
    {                                                                                              \
        return ::__f(double(__a), double(__b), double(__c));                                       \
    }

// <cmath> takes these two from the namespace, without the built-in functions of their names.
#define __KS_TEST(__f)                                                                             \
    namespace __ks_math                                                                            \
    {                                                                                              \
    __KS_1(bool, __f)                                                                              \
    }                                                                                              \
    using __ks_math::__f;
#define __KS_POWER(__f)                                                                            \
    namespace __ks_math                                                                            \
    {                                                                                              \
    __KS_2(__undecided, __f)                                                                       \
    }                                                                                              \
    using __ks_math::__f;                                                                          \
    template <class __B> /* the built-in one for an int makes a wider exponent ambiguous */        \
    __device__ inline __ks_math::__for<sizeof(__B) >= 4 ? __ks_math::__integers : 0, double, __B>  \
    __f(float __a, __B __b)                                                                        \
    {                                                                                              \
        return ::__f(double(__a), double(__b));                                                    \
    }

#define __KS_CLASS(__R, __answer, __f)                                                             \
    template <class __A, class... __N>                                                             \
    __device__ inline __ks_math::__for<__ks_math::__any, __R, __A> __f(__A __a, __N...)            \
    {                                                                                              \
        const bool __single = int(__ks_math::__kinds<__A>::__bits) == __ks_math::__float;          \
        const double __least = __single ? 1.1754943508222875e-38 : 2.2250738585072014e-308;        \
        const double __size = ::fabs(double(__a));                                                 \
        const int __class = __size != __size     ? FP_NAN                                          \
                            : __size == HUGE_VAL ? FP_INFINITE                                     \
                            : __size == 0        ? FP_ZERO                                         \
                            : __size < __least   ? FP_SUBNORMAL                                    \
                                                 : FP_NORMAL;                                        \
        return __answer;                                                                           \
    }
#define __KS_ORDER(__answer, __f)                                                                  \
    template <class __A, class __B, class... __N>                                                  \
    __device__ inline __ks_math::__for<__ks_math::__any, bool, __A, __B> __f(__A __a, __B __b,     \
                                                                             __N...)               \
    {                                                                                              \
        return __answer;                                                                           \
    }

__KS_1(double, acos)
__KS_1(double, acosh)
__KS_1(double, asin)
__KS_1(double, asinh)
__KS_1(double, atan)
__KS_1(double, atanh)
__KS_1(double, cbrt)
__KS_1(double, ceil)
__KS_1(double, cos)
__KS_1(double, cosh)
__KS_1(double, erf)
__KS_1(double, erfc)
__KS_1(double, exp)
__KS_1(double, exp2)
__KS_1(double, expm1)
__KS_1(double, fabs)
__KS_1(double, floor)
__KS_1(double, frexp)
__KS_1(double, ldexp)
__KS_1(double, lgamma)
__KS_1(double, log)
__KS_1(double, log10)
__KS_1(double, log1p)
__KS_1(double, log2)
__KS_1(double, logb)
__KS_1(double, nearbyint)
__KS_1(double, rint)
__KS_1(double, round)
__KS_1(double, scalbln)
__KS_1(double, scalbn)
__KS_1(double, sin)
__KS_1(double, sinh)
__KS_1(double, sqrt)
__KS_1(double, tan)
__KS_1(double, tanh)
__KS_1(double, tgamma)
__KS_1(double, trunc)
__KS_1(int, ilogb)
__KS_1(long, lrint)
__KS_1(long, lround)
__KS_1(long long, llrint)
__KS_1(long long, llround)
__KS_2(__undecided, atan2)
__KS_2(__mixed, copysign)
__KS_2(__undecided, fdim)
__KS_2(__undecided, fmax)
__KS_2(__undecided, fmin)
__KS_2(__undecided, fmod)
__KS_2(__undecided, hypot)
__KS_2(__undecided, nextafter)
__KS_2(__undecided, remainder)
__KS_2(__undecided, remquo)
__KS_3(__undecided, fma)
__KS_POWER(pow)
__KS_TEST(isfinite)
__KS_TEST(isinf)
__KS_TEST(isnan)
__KS_TEST(signbit)
__KS_CLASS(int, __class, fpclassify)
__KS_CLASS(bool, __class == FP_NORMAL, isnormal)
__KS_ORDER(__a > __b, isgreater)
__KS_ORDER(__a >= __b, isgreaterequal)
__KS_ORDER(__a < __b, isless)
__KS_ORDER(__a <= __b, islessequal)
__KS_ORDER(__a<__b || __a> __b, islessgreater)
__KS_ORDER(__a != __a || __b != __b, isunordered)
