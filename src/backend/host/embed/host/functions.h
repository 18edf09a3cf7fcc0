/* CUDA's mathematical library, on top of the C library's. */
#pragma once

#define __INFINITY__ __builtin_inff()
#define __NAN__ __builtin_nanf("")

// clang-format off
#define __KS_UNARY_FUNCTIONS(F) \
    F(acos) F(acosh) F(asin) F(asinh) F(atan) F(atanh) F(cbrt) F(ceil) F(cos) F(cosh) F(erf) \
    F(erfc) F(exp) F(exp2) F(exp10) F(expm1) F(fabs) F(floor) F(lgamma) F(log) F(log10) F(log1p) \
    F(log2) F(logb) F(nearbyint) F(rint) F(round) F(sin) F(sinh) F(sqrt) F(tan) F(tanh) F(tgamma) \
    F(trunc) F(j0) F(j1) F(y0) F(y1)
#define __KS_BINARY_FUNCTIONS(F) \
    F(atan2) F(copysign) F(fdim) F(fmod) F(hypot) F(nextafter) F(pow) F(remainder)
// clang-format on

/* As in C++, a call in floats stays in floats, and any other mixture of numbers is in doubles. */
#define __KS_FROM_LIBRARY(result, name, params, args)                                              \
    extern "C" result(double) name params(double) noexcept;                                        \
    extern "C" result(float) name##f params(float) noexcept;                                       \
    inline result(float) name params(float) { return name##f args; }
#define __KS_MIXED_1(name)                                                                         \
    template <class A, class = decltype(A() % 1)> inline double name(A a)                          \
    {                                                                                              \
        return name(double(a));                                                                    \
    }
#define __KS_MIXED_2(name)                                                                         \
    template <class A, class B, class = decltype(__ks::number(A()), __ks::number(B()))>            \
    inline double name(A a, B b)                                                                   \
    {                                                                                              \
        return name(double(a), double(b));                                                         \
    }

namespace __ks
{
template <class T, class = char[__is_class(T) ? -1 : 1]> void number(T);
}

#define __KS_T(T) T
#define __KS_INT(T) int
#define __KS_LONG(T) long
#define __KS_LONG_LONG(T) long long
#define __KS_A(T) (T a)
#define __KS_AB(T) (T a, T b)
#define __KS_ABC(T) (T a, T b, T c)
#define __KS_A_INT(T) (T a, int b)
#define __KS_A_INT_OUT(T) (T a, int *b)
#define __KS_A_OUT(T) (T a, T * b)
#define __KS_AB_INT_OUT(T) (T a, T b, int *c)
#define __KS_UNARY(name) __KS_FROM_LIBRARY(__KS_T, name, __KS_A, (a)) __KS_MIXED_1(name)
#define __KS_BINARY(name) __KS_FROM_LIBRARY(__KS_T, name, __KS_AB, (a, b)) __KS_MIXED_2(name)

#ifndef __KS_WHOLE
__KS_UNARY_FUNCTIONS(__KS_UNARY)
__KS_BINARY_FUNCTIONS(__KS_BINARY)
__KS_FROM_LIBRARY(__KS_T, fma, __KS_ABC, (a, b, c))
__KS_FROM_LIBRARY(__KS_T, ldexp, __KS_A_INT, (a, b))
__KS_FROM_LIBRARY(__KS_T, scalbn, __KS_A_INT, (a, b))
__KS_FROM_LIBRARY(__KS_T, frexp, __KS_A_INT_OUT, (a, b))
__KS_FROM_LIBRARY(__KS_T, modf, __KS_A_OUT, (a, b))
__KS_FROM_LIBRARY(__KS_T, remquo, __KS_AB_INT_OUT, (a, b, c))
__KS_FROM_LIBRARY(__KS_INT, ilogb, __KS_A, (a))
__KS_FROM_LIBRARY(__KS_LONG, lrint, __KS_A, (a))
__KS_FROM_LIBRARY(__KS_LONG, lround, __KS_A, (a))
__KS_FROM_LIBRARY(__KS_LONG_LONG, llrint, __KS_A, (a))
__KS_FROM_LIBRARY(__KS_LONG_LONG, llround, __KS_A, (a))
inline float pow(float a, int b) { return powf(a, float(b)); }
#endif

/* What the C library lacks, or is slow at. A new one declares some of these too. */
#define __KS_DEFINE(name, params, result)                                                          \
    inline double name params(double) noexcept { return result; }                                  \
    inline float name params(float) { return result; }                                             \
    inline float name##f params(float) noexcept { return result; }
#define __KS_PI 3.14159265358979323846

namespace __ks
{
/* The x for which erf(x) is `below` and erfc(x) is `above`, by Newton's method on whichever of them
 * is the smaller, and so the more exact. */
inline double invert_erf(double below, double above)
{
    if (!(above > 0))
        return above == 0 ? __builtin_inf() : __builtin_nan("");
    double x = below < 0.5 ? below : sqrt(-log(above));
    for (int step = 0; step < 6; step++) {
        double slope = 1.12837916709551257390 * exp(-x * x);
        x += (below < 0.5 ? below - erf(x) : log(erfc(x) / above) * erfc(x)) / slope;
    }
    return x;
}
} // namespace __ks

__KS_DEFINE(rsqrt, __KS_A, 1 / sqrt(a))
__KS_DEFINE(rcbrt, __KS_A, 1 / cbrt(a))
__KS_DEFINE(rhypot, __KS_AB, 1 / hypot(a, b))
__KS_DEFINE(sinpi, __KS_A, a == trunc(a) ? 0 * a : sin(__KS_PI * remainder(a, 2.0)))
__KS_DEFINE(cospi, __KS_A, sinpi(0.5 - fabs(remainder(a, 2.0))))
__KS_DEFINE(normcdf, __KS_A, erfc(-a * 0.70710678118654752440) / 2)
__KS_DEFINE(erfinv, __KS_A, copysign(__ks::invert_erf(fabs(a), 1 - fabs(double(a))), double(a)))
__KS_DEFINE(erfcinv, __KS_A, a > 1 ? -erfinv(a - 1.0) : __ks::invert_erf(1.0 - a, a))
__KS_DEFINE(normcdfinv, __KS_A, -1.41421356237309504880 * erfcinv(2.0 * a))
__KS_DEFINE(fdivide, __KS_AB, a / b)
__KS_MIXED_1(rsqrt)
inline double norm3d(double a, double b, double c) { return hypot(hypot(a, b), c); }
inline double norm4d(double a, double b, double c, double d) { return hypot(norm3d(a, b, c), d); }
inline double rnorm3d(double a, double b, double c) { return 1 / norm3d(a, b, c); }
inline float norm3df(float a, float b, float c) { return norm3d(a, b, c); }
inline float norm4df(float a, float b, float c, float d) { return norm4d(a, b, c, d); }
inline float rnorm3df(float a, float b, float c) { return rnorm3d(a, b, c); }

#define __KS_SINE_AND_COSINE(name, T, suffix)                                                      \
    inline void name(T a, T *sine, T *cosine) noexcept                                             \
    {                                                                                              \
        *sine = sin##suffix(a), *cosine = cos##suffix(a);                                          \
    }
__KS_SINE_AND_COSINE(sincos, float, )
__KS_SINE_AND_COSINE(__sincosf, float, )
__KS_SINE_AND_COSINE(sincospi, double, pi)
__KS_SINE_AND_COSINE(sincospif, float, pi)

#ifndef __KS_WHOLE
__KS_DEFINE(fmin, __KS_AB, a < b || b != b ? a : b)
__KS_DEFINE(fmax, __KS_AB, a > b || b != b ? a : b)
__KS_MIXED_2(fmin)
__KS_MIXED_2(fmax)
__KS_SINE_AND_COSINE(sincos, double, )
__KS_SINE_AND_COSINE(sincosf, float, )
inline double nan(const char *) { return __builtin_nan(""); }
inline float nanf(const char *) { return __builtin_nanf(""); }
inline bool isnan(double a) { return a != a; }
inline bool isinf(double a) { return __builtin_isinf(a); }
inline bool isfinite(double a) { return __builtin_isfinite(a); }
inline bool signbit(double a) { return __builtin_signbit(a); }

inline int abs(int a) { return a < 0 ? -a : a; }
inline long abs(long a) { return a < 0 ? -a : a; }
inline long long abs(long long a) { return a < 0 ? -a : a; }
inline float abs(float a) { return fabsf(a); }
inline double abs(double a) { return fabs(a); }
inline long labs(long a) { return abs(a); }
inline long long llabs(long long a) { return abs(a); }
#endif

#define __KS_MIN_MAX(prefix, T, A, B)                                                              \
    inline T prefix##min(A a, B b) { return (T)a < (T)b || b != b ? (T)a : (T)b; }                 \
    inline T prefix##max(A a, B b) { return (T)a > (T)b || b != b ? (T)a : (T)b; }
#define __KS_MIN_MAX_PAIR(Narrow, Wide)                                                            \
    __KS_MIN_MAX(, Narrow, Narrow, Narrow)                                                         \
    __KS_MIN_MAX(, Wide, Wide, Wide)                                                               \
    __KS_MIN_MAX(, Wide, Narrow, Wide)                                                             \
    __KS_MIN_MAX(, Wide, Wide, Narrow)

__KS_MIN_MAX_PAIR(int, unsigned)
__KS_MIN_MAX_PAIR(long, unsigned long)
__KS_MIN_MAX_PAIR(long long, unsigned long long)
__KS_MIN_MAX_PAIR(float, double)
__KS_MIN_MAX(u, unsigned, unsigned, unsigned)
__KS_MIN_MAX(ll, long long, long long, long long)
__KS_MIN_MAX(ull, unsigned long long, unsigned long long, unsigned long long)
