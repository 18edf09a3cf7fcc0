/* Texture and surface objects, as the CUDA Programming Guide's "Texture Fetching" has them. */
#pragma once

#ifndef __KS_WHOLE
enum cudaSurfaceBoundaryMode { cudaBoundaryModeZero, cudaBoundaryModeClamp, cudaBoundaryModeTrap };
#endif

namespace __ks
{
/* What the hardware gives: a word for each channel, whatever type the caller takes it for. */
union texel {
    unsigned words[4];
    float values[4];
};

inline float from_half(unsigned a)
{
    unsigned moved = (a & 0x8000) << 16 | (a & 0x7fff) << 13;
    return (a & 0x7c00) == 0x7c00 ? bits<float>(moved | 0x7f800000)
                                  : bits<float>(moved) * bits<float>((127 + 112) << 23);
}

inline unsigned read_channel(const ks_host_image &image, const char *at)
{
    unsigned word = 0;
    __builtin_memcpy(&word, at, image.channel_bytes);
    int spare = 32 - 8 * image.channel_bytes;
    if (image.channel == KS_HOST_FLOAT)
        return spare ? bits<unsigned>(from_half(word)) : word;
    bool is_signed = image.channel == KS_HOST_SIGNED;
    if (is_signed)
        word = int(word << spare) >> spare;
    if (!image.reads_unit || !spare)
        return word;
    return bits<unsigned>(fmaxf(int(word) / float(~0u >> (spare + is_signed)), -1));
}

/* An index brought inside an axis, or -1 for the border. Only normalized coordinates repeat. */
inline long index_within(const ks_host_image &image, int axis, long index)
{
    long size = image.shape[axis];
    ks_host_edge edge = image.edges[axis];
    if (index >= 0 && index < size)
        return index;
    if (edge == KS_HOST_BORDER)
        return -1;
    if (edge == KS_HOST_CLAMP || !image.is_normalized)
        return index < 0 ? 0 : size - 1;
    long period = edge == KS_HOST_MIRROR ? 2 * size : size;
    index = (index % period + period) % period;
    return index < size ? index : period - 1 - index;
}

inline texel read_texel(const ks_host_image &image, long x, long y, long z)
{
    texel result = {};
    const char *at = image.data + x * image.stride_bytes[0] + y * image.stride_bytes[1] +
                     z * image.stride_bytes[2];
    for (int lane = 0; lane < image.lanes; lane++)
        result.words[lane] = x < 0 || y < 0 || z < 0
                                 ? bits<unsigned>(image.border[lane])
                                 : read_channel(image, at + lane * image.channel_bytes);
    return result;
}

/* A linear filter's weights have 8 bits after the point. */
inline texel sample(cudaTextureObject_t texture, int rank, float x, float y, float z)
{
    const ks_host_image &image = *(const ks_host_image *)texture;
    if (image.is_buffer)
        __KS_STOP(KS_HOST_CRASHED, "tex%dD reads a texture whose lookup is tex1Dfetch", rank);
    const float coordinates[] = {x, y, z};
    long sides[3][2] = {};
    double fractions[3] = {};
    for (int axis = 0; axis < rank; axis++) {
        double at = coordinates[axis] * (image.is_normalized ? float(image.shape[axis]) : 1);
        at = at != at ? 0 : fmin(fmax(at, -1e15), 1e15);
        if (image.is_linear) {
            at = floor((at - 0.5) * 256 + 0.5) / 256;
            fractions[axis] = at - floor(at);
        }
        for (int side = 0; side < 2; side++)
            sides[axis][side] = index_within(image, axis, long(floor(at)) + side);
    }
    if (!image.is_linear)
        return read_texel(image, sides[0][0], sides[1][0], sides[2][0]);
    double sums[4] = {};
    for (int corner = 0; corner < 1 << rank; corner++) {
        double weight = 1;
        for (int axis = 0; axis < rank; axis++)
            weight *= corner >> axis & 1 ? fractions[axis] : 1 - fractions[axis];
        texel one = read_texel(image, sides[0][corner & 1], sides[1][corner >> 1 & 1],
                               sides[2][corner >> 2]);
        for (int lane = 0; lane < 4 && weight != 0; lane++)
            sums[lane] += weight * one.values[lane];
    }
    texel result;
    for (int lane = 0; lane < 4; lane++)
        result.values[lane] = sums[lane];
    return result;
}

inline texel fetch(cudaTextureObject_t texture, int x)
{
    const ks_host_image &image = *(const ks_host_image *)texture;
    if (!image.is_buffer)
        __KS_STOP(KS_HOST_CRASHED, "tex1Dfetch reads a texture whose lookup is not tex1Dfetch");
    return x >= 0 && x < image.shape[0] ? read_texel(image, x, 0, 0) : texel{};
}

template <class T> auto lane_of(T *vector) -> decltype(vector->x);
template <class T> T lane_of(const volatile T *);

template <class T> inline void unpack(const texel &from, T *to)
{
    typedef decltype(lane_of(to)) Lane;
    static_assert(sizeof(Lane) <= 4, "a texture gives lanes of at most 4 bytes");
    for (unsigned lane = 0; lane < sizeof(T) / sizeof(Lane); lane++)
        ((Lane *)to)[lane] = bits<Lane>(from.words[lane]);
}

/* Null where a read gives zeros and a write is dropped. The first coordinate is in bytes. */
inline char *surface_at(cudaSurfaceObject_t surface, long bytes, cudaSurfaceBoundaryMode mode,
                        int x, int y, int z)
{
    const ks_host_image &image = *(const ks_host_image *)surface;
    if (x % bytes)
        __KS_STOP(KS_HOST_CRASHED, "a surface's x is in bytes, and %d is not a multiple of %ld", x,
                  bytes);
    long at[] = {x, y, z};
    long last[] = {image.shape[0] * image.stride_bytes[0] - bytes, image.shape[1] - 1,
                   image.shape[2] - 1};
    for (int axis = 0; axis < 3; axis++) {
        if (at[axis] >= 0 && at[axis] <= last[axis])
            continue;
        if (mode == cudaBoundaryModeTrap)
            __KS_STOP(KS_HOST_CRASHED, "(%d, %d, %d) is outside the surface", x, y, z);
        if (mode == cudaBoundaryModeZero || last[axis] < 0)
            return nullptr;
        at[axis] = at[axis] < 0 ? 0 : last[axis];
    }
    return image.data + at[0] + at[1] * image.stride_bytes[1] + at[2] * image.stride_bytes[2];
}
} // namespace __ks

#define __KS_LIST(...) __VA_ARGS__
#define __KS_TEXTURE(name, params, result)                                                         \
    template <class T> inline void name(T *to, cudaTextureObject_t texture, __KS_LIST params)      \
    {                                                                                              \
        __ks::unpack(__ks::result, to);                                                            \
    }                                                                                              \
    template <class T> inline T name(cudaTextureObject_t texture, __KS_LIST params)                \
    {                                                                                              \
        T value;                                                                                   \
        __ks::unpack(__ks::result, &value);                                                        \
        return value;                                                                              \
    }
__KS_TEXTURE(tex1Dfetch, (int x), fetch(texture, x))
__KS_TEXTURE(tex1D, (float x), sample(texture, 1, x, 0, 0))
__KS_TEXTURE(tex2D, (float x, float y), sample(texture, 2, x, y, 0))
__KS_TEXTURE(tex3D, (float x, float y, float z), sample(texture, 3, x, y, z))

#define __KS_PLACE(params)                                                                         \
    cudaSurfaceObject_t surface, __KS_LIST params,                                                 \
        cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap
#define __KS_SURFACE(name, params, ...)                                                            \
    template <class T> inline void name##read(T *to, __KS_PLACE(params))                           \
    {                                                                                              \
        const char *at = __ks::surface_at(surface, sizeof(T), mode, __VA_ARGS__);                  \
        at ? __builtin_memcpy(to, at, sizeof(T)) : __builtin_memset(to, 0, sizeof(T));             \
    }                                                                                              \
    template <class T> inline T name##read(__KS_PLACE(params))                                     \
    {                                                                                              \
        const char *at = __ks::surface_at(surface, sizeof(T), mode, __VA_ARGS__);                  \
        return at ? __ks::argument<T>(at).value() : T();                                           \
    }                                                                                              \
    template <class T> inline void name##write(T value, __KS_PLACE(params))                        \
    {                                                                                              \
        if (char *at = __ks::surface_at(surface, sizeof(T), mode, __VA_ARGS__))                    \
            __builtin_memcpy(at, &value, sizeof(T));                                               \
    }
__KS_SURFACE(surf1D, (int x), x, 0, 0)
__KS_SURFACE(surf2D, (int x, int y), x, y, 0)
__KS_SURFACE(surf3D, (int x, int y, int z), x, y, z)
