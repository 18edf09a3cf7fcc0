/* Vector types, aligned as on a GPU. */
#pragma once

#define __KS_VECTORS(name, T)                                                                      \
    struct name##1 { T x; };                                                                       \
    struct alignas(2 * sizeof(T)) name##2 { T x, y; };                                             \
    struct name##3 { T x, y, z; };                                                                 \
    struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; };                  \
    inline name##1 make_##name##1(T x) { return {x}; }                                             \
    inline name##2 make_##name##2(T x, T y) { return {x, y}; }                                     \
    inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }                             \
    inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }

__KS_VECTORS(char, signed char)
__KS_VECTORS(uchar, unsigned char)
__KS_VECTORS(short, short)
__KS_VECTORS(ushort, unsigned short)
__KS_VECTORS(int, int)
__KS_VECTORS(uint, unsigned)
__KS_VECTORS(long, long)
__KS_VECTORS(ulong, unsigned long)
__KS_VECTORS(longlong, long long)
__KS_VECTORS(ulonglong, unsigned long long)
__KS_VECTORS(float, float)
__KS_VECTORS(double, double)

typedef double4 double4_16a;
struct alignas(32) double4_32a {
    double x, y, z, w;
};

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
    constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
    constexpr operator uint3() const { return uint3{x, y, z}; }
};
