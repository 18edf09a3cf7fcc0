/* The CUDA runtime's arrays, and the texture and surface objects that host code makes. */
#pragma once

struct cudaArray {
    ks_host_image image;
};

namespace __ks
{
inline ks_host_image image_of(void *data, const cudaChannelFormatDesc &format, size_t width,
                              size_t height, size_t depth, size_t pitch)
{
    ks_host_image image = {(char *)data, {long(width), long(height), long(depth)}};
    image.channel = format.f == cudaChannelFormatKindFloat    ? KS_HOST_FLOAT
                    : format.f == cudaChannelFormatKindSigned ? KS_HOST_SIGNED
                                                              : KS_HOST_UNSIGNED;
    image.channel_bytes = format.x / 8;
    image.lanes = 1 + (format.y > 0) + (format.z > 0) + (format.w > 0);
    image.stride_bytes[0] = image.channel_bytes * image.lanes;
    image.stride_bytes[1] = pitch ? pitch : image.stride_bytes[0] * width;
    image.stride_bytes[2] = image.stride_bytes[1] * height;
    return image;
}

inline bool is_plain(const cudaChannelFormatDesc &format)
{
    return format.f <= cudaChannelFormatKindFloat && format.x >= 8;
}

inline cudaError_t lacks_format()
{
    return fail(cudaErrorNotSupported,
                "the host device cannot run this kind of array or texture; use a GPU");
}

/* One side of a three-dimensional copy. Its position is in elements if it is an array. */
inline cudaPitchedPtr side_of(cudaArray_t array, cudaPitchedPtr side, cudaPos at)
{
    if (array) {
        const ks_host_image &image = array->image;
        side = make_cudaPitchedPtr(image.data, image.stride_bytes[1], 0, image.shape[1]);
        at.x *= image.stride_bytes[0];
    }
    side.ptr = (char *)side.ptr + (at.z * side.ysize + at.y) * side.pitch + at.x;
    return side;
}
} // namespace __ks

cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w, cudaChannelFormatKind kind)
{
    return {x, y, z, w, kind};
}

cudaError_t cudaMalloc3DArray(cudaArray_t *array, const cudaChannelFormatDesc *format,
                              cudaExtent size, unsigned flags)
{
    if (!__ks::is_plain(*format) || flags & (cudaArrayLayered | cudaArrayCubemap))
        return __ks::lacks_format();
    ks_host_image image = __ks::image_of(nullptr, *format, size.width, max(size.height, size_t(1)),
                                         max(size.depth, size_t(1)), 0);
    cudaError_t error = cudaMalloc((void **)&image.data, image.stride_bytes[2] * image.shape[2]);
    *array = error ? nullptr : new cudaArray{image};
    return error;
}

cudaError_t cudaMallocArray(cudaArray_t *array, const cudaChannelFormatDesc *format, size_t width,
                            size_t height, unsigned flags)
{
    return cudaMalloc3DArray(array, format, make_cudaExtent(width, height, 0), flags);
}

cudaError_t cudaFreeArray(cudaArray_t array)
{
    cudaError_t error = cudaFree(array ? array->image.data : nullptr);
    delete array;
    return error;
}

cudaError_t cudaMemcpy2DToArray(cudaArray_t to, size_t x, size_t y, const void *from, size_t pitch,
                                size_t width, size_t height, cudaMemcpyKind kind)
{
    size_t row = to->image.stride_bytes[1];
    return cudaMemcpy2D(to->image.data + y * row + x, row, from, pitch, width, height, kind);
}

cudaError_t cudaMemcpy2DFromArray(void *to, size_t pitch, cudaArray_const_t from, size_t x,
                                  size_t y, size_t width, size_t height, cudaMemcpyKind kind)
{
    size_t row = from->image.stride_bytes[1];
    return cudaMemcpy2D(to, pitch, from->image.data + y * row + x, row, width, height, kind);
}

cudaError_t cudaMemcpyToArray(cudaArray_t to, size_t x, size_t y, const void *from, size_t bytes,
                              cudaMemcpyKind kind)
{
    return cudaMemcpy(to->image.data + y * to->image.stride_bytes[1] + x, from, bytes, kind);
}

cudaError_t cudaMemcpy3D(const cudaMemcpy3DParms *copy)
{
    cudaPitchedPtr to = __ks::side_of(copy->dstArray, copy->dstPtr, copy->dstPos);
    cudaPitchedPtr from = __ks::side_of(copy->srcArray, copy->srcPtr, copy->srcPos);
    cudaArray_t array = copy->dstArray ? copy->dstArray : copy->srcArray;
    size_t width = copy->extent.width * (array ? array->image.stride_bytes[0] : 1);
    cudaError_t error = __ks::status();
    for (size_t z = 0; z < copy->extent.depth && !error; z++)
        error = cudaMemcpy2D((char *)to.ptr + z * to.ysize * to.pitch, to.pitch,
                             (char *)from.ptr + z * from.ysize * from.pitch, from.pitch, width,
                             copy->extent.height, copy->kind);
    return error;
}

cudaError_t cudaCreateTextureObject(cudaTextureObject_t *texture, const cudaResourceDesc *resource,
                                    const cudaTextureDesc *how, const cudaResourceViewDesc *view)
{
    const auto &line = resource->res.linear;
    const auto &plane = resource->res.pitch2D;
    ks_host_image image;
    if (view || how->sRGB)
        return __ks::lacks_format();
    if (resource->resType == cudaResourceTypeArray) {
        image = resource->res.array.array->image;
    } else if (resource->resType == cudaResourceTypePitch2D && __ks::is_plain(plane.desc)) {
        image = __ks::image_of(plane.devPtr, plane.desc, plane.width, plane.height, 1,
                               plane.pitchInBytes);
    } else if (resource->resType == cudaResourceTypeLinear && __ks::is_plain(line.desc)) {
        image = __ks::image_of(line.devPtr, line.desc, 1, 1, 1, 0);
        image.shape[0] = line.sizeInBytes / image.stride_bytes[0];
        image.is_buffer = 1;
    } else {
        return __ks::lacks_format();
    }
    for (int axis = 0; axis < 3; axis++)
        image.edges[axis] = ks_host_edge(how->addressMode[axis]);
    memcpy(image.border, how->borderColor, sizeof image.border);
    image.is_linear = how->filterMode == cudaFilterModeLinear;
    image.is_normalized = how->normalizedCoords;
    image.reads_unit = how->readMode == cudaReadModeNormalizedFloat;
    *texture = (cudaTextureObject_t) new ks_host_image(image);
    return __ks::status();
}

cudaError_t cudaCreateSurfaceObject(cudaSurfaceObject_t *surface, const cudaResourceDesc *resource)
{
    if (resource->resType != cudaResourceTypeArray)
        return __ks::fail(cudaErrorInvalidValue);
    *surface = (cudaSurfaceObject_t) new ks_host_image(resource->res.array.array->image);
    return __ks::status();
}

cudaError_t cudaDestroyTextureObject(cudaTextureObject_t texture)
{
    delete (ks_host_image *)texture;
    return __ks::status();
}

cudaError_t cudaDestroySurfaceObject(cudaSurfaceObject_t surface)
{
    return cudaDestroyTextureObject(surface);
}
