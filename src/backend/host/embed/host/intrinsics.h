/* CUDA's intrinsic functions. The fast approximations are as exact as the C library here. */
#pragma once

inline float __expf(float a) noexcept { return expf(a); }
inline float __exp10f(float a) noexcept { return exp10f(a); }
inline float __logf(float a) noexcept { return logf(a); }
inline float __log2f(float a) noexcept { return log2f(a); }
inline float __log10f(float a) noexcept { return log10f(a); }
inline float __sinf(float a) noexcept { return sinf(a); }
inline float __cosf(float a) noexcept { return cosf(a); }
inline float __tanf(float a) noexcept { return tanf(a); }
inline float __tanhf(float a) noexcept { return tanhf(a); }
inline float __powf(float a, float b) noexcept { return powf(a, b); }
inline float __fdividef(float a, float b) { return a / b; }
inline float __saturatef(float a) { return a > 1 ? 1 : a > 0 ? a : 0; }
#ifndef __KS_WHOLE
inline int __isnanf(float a) { return isnan(a); }
inline int __isinff(float a) { return isinf(a); }
inline int __finitef(float a) { return isfinite(a); }
inline int __signbitf(float a) { return signbit(a); }
#endif
inline float __frsqrt_rn(float a) { return rsqrt(double(a)); }
inline float __fmaf_rn(float a, float b, float c) { return fmaf(a, b, c); }
inline double __fma_rn(double a, double b, double c) { return fma(a, b, c); }

#define __KS_ARITHMETIC(prefix, T)                                                                 \
    inline T prefix##add_rn(T a, T b) { return a + b; }                                            \
    inline T prefix##sub_rn(T a, T b) { return a - b; }                                            \
    inline T prefix##mul_rn(T a, T b) { return a * b; }                                            \
    inline T prefix##div_rn(T a, T b) { return a / b; }                                            \
    inline T prefix##rcp_rn(T a) { return 1 / a; }                                                 \
    inline T prefix##sqrt_rn(T a) { return sqrt(a); }
__KS_ARITHMETIC(__f, float)
__KS_ARITHMETIC(__d, double)

inline int __float_as_int(float a) { return __ks::bits<int>(a); }
inline unsigned __float_as_uint(float a) { return __ks::bits<unsigned>(a); }
inline float __int_as_float(int a) { return __ks::bits<float>(a); }
inline float __uint_as_float(unsigned a) { return __ks::bits<float>(a); }
inline long long __double_as_longlong(double a) { return __ks::bits<long long>(a); }
inline double __longlong_as_double(long long a) { return __ks::bits<double>(a); }
inline int __double2hiint(double a) { return __double_as_longlong(a) >> 32; }
inline int __double2loint(double a) { return __double_as_longlong(a); }
inline double __hiloint2double(int high, int low) { return __ks::bits<double>(int2{low, high}); }

/* Conversions to integers saturate, and give 0 for NaN. */
template <class T> inline T __ks_saturate(double whole)
{
    const T least = T(-1) < 0 ? T(1ull << (8 * sizeof(T) - 1)) : 0, most = ~least;
    return whole >= double(most)    ? most
           : whole <= double(least) ? least
           : whole == whole         ? T(whole)
                                    : 0;
}

#define __KS_TO_INTEGER(__name, __From, __To)                                                      \
    inline __To __name##_rn(__From __a) { return __ks_saturate<__To>(__builtin_rint(__a)); }       \
    inline __To __name##_rz(__From __a) { return __ks_saturate<__To>(__builtin_trunc(__a)); }      \
    inline __To __name##_ru(__From __a) { return __ks_saturate<__To>(__builtin_ceil(__a)); }       \
    inline __To __name##_rd(__From __a) { return __ks_saturate<__To>(__builtin_floor(__a)); }
#define __KS_CONVERSIONS(name, T)                                                                  \
    __KS_TO_INTEGER(__float2##name, float, T)                                                      \
    __KS_TO_INTEGER(__double2##name, double, T)                                                    \
    inline float __##name##2float_rn(T a) { return a; }                                            \
    inline double __##name##2double_rn(T a) { return a; }
__KS_CONVERSIONS(int, int)
__KS_CONVERSIONS(uint, unsigned)
__KS_CONVERSIONS(ll, long long)
__KS_CONVERSIONS(ull, unsigned long long)
inline float __double2float_rn(double a) { return a; }

inline int __popc(unsigned a) { return __builtin_popcount(a); }
inline int __popcll(unsigned long long a) { return __builtin_popcountll(a); }
inline int __clz(int a) { return a ? __builtin_clz(a) : 32; }
inline int __clzll(long long a) { return a ? __builtin_clzll(a) : 64; }
inline int __ffs(int a) { return __builtin_ffs(a); }
inline int __ffsll(long long a) { return __builtin_ffsll(a); }
inline int __mul24(int a, int b) { return (a << 8 >> 8) * (b << 8 >> 8); }
inline unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }
inline int __mulhi(int a, int b) { return (long long)a * b >> 32; }
inline unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
inline long long __mul64hi(long long a, long long b) { return (__int128)a * b >> 64; }
inline int __hadd(int a, int b) { return ((long long)a + b) >> 1; }
inline int __rhadd(int a, int b) { return ((long long)a + b + 1) >> 1; }
inline unsigned __uhadd(unsigned a, unsigned b) { return ((long long)a + b) >> 1; }
inline unsigned __urhadd(unsigned a, unsigned b) { return ((long long)a + b + 1) >> 1; }
inline unsigned __sad(int a, int b, unsigned c) { return (a > b ? a - b : b - a) + c; }
inline unsigned __usad(unsigned a, unsigned b, unsigned c) { return (a > b ? a - b : b - a) + c; }

inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b)
{
    return (unsigned __int128)a * b >> 64;
}

inline unsigned long long __brevll(unsigned long long a)
{
    unsigned long long reversed = 0;
    for (int i = 0; i < 64; i++)
        reversed |= (a >> i & 1) << (63 - i);
    return reversed;
}

inline unsigned __brev(unsigned a) { return __brevll(a) >> 32; }

inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned by)
{
    return ((unsigned long long)high << 32 | low) << by % 32 >> 32;
}

inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned by)
{
    return ((unsigned long long)high << 32 | low) >> by % 32;
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned choice)
{
    unsigned long long bytes = (unsigned long long)high << 32 | low;
    unsigned result = 0;
    for (int i = 0; i < 4; i++)
        result |= unsigned(bytes >> 8 * (choice >> 4 * i & 7) & 0xff) << 8 * i;
    return result;
}

#define __KS_DOT_PRODUCT(T, Bytes)                                                                 \
    inline T __dp4a(Bytes a, Bytes b, T c)                                                         \
    {                                                                                              \
        return c + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;                                  \
    }                                                                                              \
    inline T __dp4a(T a, T b, T c) { return __dp4a(__ks::bits<Bytes>(a), __ks::bits<Bytes>(b), c); }
__KS_DOT_PRODUCT(int, char4)
__KS_DOT_PRODUCT(unsigned, uchar4)

/* Cache hints mean nothing here. */
#define __KS_LOAD(name)                                                                            \
    template <class T> inline T name(const T *at) { return *at; }
#define __KS_STORE(name)                                                                           \
    template <class T> inline void name(T *at, typename __ks::same<T>::type value) { *at = value; }
__KS_LOAD(__ldg)
__KS_LOAD(__ldca)
__KS_LOAD(__ldcg)
__KS_LOAD(__ldcs)
__KS_LOAD(__ldcv)
__KS_LOAD(__ldlu)
__KS_STORE(__stcg)
__KS_STORE(__stcs)
__KS_STORE(__stwb)
__KS_STORE(__stwt)

/* The clock counts nanoseconds, as on a GPU at 1 GHz. */
extern "C" int __ks_clock_gettime(int, long2 *) __asm__("clock_gettime");

inline long long clock64()
{
    const int monotonic = 1;
    long2 now;
    __ks_clock_gettime(monotonic, &now);
    return now.x * 1000000000 + now.y;
}

#ifndef __KS_WHOLE
inline clock_t clock() { return clock64(); }
#endif

size_t __cvta_generic_to_shared(const void *) __KS_CANNOT("addresses for inline PTX");
size_t __cvta_generic_to_global(const void *) __KS_CANNOT("addresses for inline PTX");
