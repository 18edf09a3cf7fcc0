/* Tensor maps, CUDA arrays, textures and surfaces, and kernels that use them on floats. */
#include "driver.h"

#include <stdlib.h>
#include <string.h>

/* Also stands for the memory under a texture that has no CUDA array. */
struct CUarray_st {
    char *bytes;
    size_t row_bytes, pitch, height, depth;
    bool takes_surfaces;
};

static int alive; /* arrays, textures and surfaces */

static void count(int change)
{
    fake_log(fake.gpu, "views %d", alive += change);
}

CUresult cuTensorMapEncodeTiled(CUtensorMap *tensorMap, CUtensorMapDataType tensorDataType,
                                cuuint32_t tensorRank, void *globalAddress,
                                const cuuint64_t *globalDim, const cuuint64_t *globalStrides,
                                const cuuint32_t *boxDim, const cuuint32_t *elementStrides,
                                CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion l2Promotion, CUtensorMapFloatOOBfill oobFill)
{
    if ((uintptr_t)tensorMap % 64 || (uintptr_t)globalAddress % 16 || interleave ||
        elementStrides[tensorRank - 1] != 1 || (tensorRank > 1 && globalStrides[0] % 16))
        return CUDA_ERROR_INVALID_VALUE;
    fake_log(fake.gpu, "tensor_map type=%d,rank=%u,width=%llu,swizzle=%d,promotion=%d,fill=%d",
             tensorDataType, tensorRank, (unsigned long long)globalDim[0], swizzle, l2Promotion,
             oobFill);
    fake_tensor_map map = {globalAddress, tensorDataType, tensorRank,   swizzle,
                           l2Promotion,   oobFill,        .box = {1, 1}};
    for (unsigned axis = 0; axis < tensorRank; axis++) {
        map.box[axis] = boxDim[axis];
        map.shape[axis] = (uint32_t)globalDim[axis];
        if (axis > 0)
            map.stride_bytes[axis - 1] = (uint32_t)globalStrides[axis - 1];
    }
    return FAKE_DO(memcpy(tensorMap, &map, sizeof map));
}

static size_t element_bytes(CUarray_format format, unsigned channels)
{
    switch (format) {
    case CU_AD_FORMAT_UNSIGNED_INT8:
    case CU_AD_FORMAT_SIGNED_INT8:
        return channels;
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF:
        return 2 * channels;
    default:
        return 4 * channels;
    }
}

static CUresult create_array(CUarray *made, const CUDA_ARRAY3D_DESCRIPTOR *layout)
{
    if (layout->Depth && layout->Width > FAKE_MAX_3D_AXIS)
        return CUDA_ERROR_INVALID_VALUE;
    CUarray array = *made = calloc(1, sizeof *array);
    array->row_bytes = layout->Width * element_bytes(layout->Format, layout->NumChannels);
    array->pitch = array->row_bytes;
    array->height = layout->Height ? layout->Height : 1;
    array->depth = layout->Depth ? layout->Depth : 1;
    array->takes_surfaces = layout->Flags & CUDA_ARRAY3D_SURFACE_LDST;
    array->bytes = calloc(array->height * array->depth, array->pitch);
    count(1);
    return CUDA_SUCCESS;
}

CUresult cuArray3DCreate(CUarray *pHandle, const CUDA_ARRAY3D_DESCRIPTOR *pAllocateArray)
{
    return FAKE_CALL(create_array(pHandle, pAllocateArray));
}

CUresult cuArrayDestroy(CUarray hArray)
{
    return FAKE_DO((free(hArray->bytes), free(hArray), count(-1)));
}

static CUresult copy_box(const CUDA_MEMCPY3D *copy)
{
    bool fills = copy->dstMemoryType == CU_MEMORYTYPE_ARRAY;
    CUarray array = fills ? copy->dstArray : copy->srcArray;
    char *memory = (char *)(fills ? copy->srcDevice : copy->dstDevice);
    size_t pitch = fills ? copy->srcPitch : copy->dstPitch;
    size_t height = fills ? copy->srcHeight : copy->dstHeight;
    size_t first = fills ? copy->dstZ : copy->srcZ;
    if (copy->WidthInBytes > array->row_bytes || copy->WidthInBytes > pitch ||
        copy->Height > array->height || copy->Height > height || first + copy->Depth > array->depth)
        return CUDA_ERROR_INVALID_VALUE;
    for (size_t z = 0; z < copy->Depth; z++) {
        for (size_t y = 0; y < copy->Height; y++) {
            char *inside = array->bytes + ((first + z) * array->height + y) * array->pitch;
            char *outside = memory + (z * height + y) * pitch;
            memcpy(fills ? inside : outside, fills ? outside : inside, copy->WidthInBytes);
        }
    }
    return CUDA_SUCCESS;
}

CUresult cuMemcpy3DAsync(const CUDA_MEMCPY3D *pCopy, CUstream hStream)
{
    fake_touch(hStream);
    return FAKE_CALL(copy_box(pCopy));
}

static CUresult create_object(unsigned long long *object, const CUDA_RESOURCE_DESC *resource)
{
    struct CUarray_st seen = {.height = 1, .depth = 1};
    if (resource->resType == CU_RESOURCE_TYPE_ARRAY) {
        seen = *resource->res.array.hArray;
    } else if (resource->resType == CU_RESOURCE_TYPE_LINEAR) {
        seen.bytes = (char *)resource->res.linear.devPtr;
        seen.row_bytes = resource->res.linear.sizeInBytes;
    } else {
        seen.bytes = (char *)resource->res.pitch2D.devPtr;
        seen.row_bytes =
            resource->res.pitch2D.width *
            element_bytes(resource->res.pitch2D.format, resource->res.pitch2D.numChannels);
        seen.pitch = resource->res.pitch2D.pitchInBytes;
        seen.height = resource->res.pitch2D.height;
    }
    if (resource->resType != CU_RESOURCE_TYPE_ARRAY &&
        ((uintptr_t)seen.bytes % FAKE_TEXTURE_ALIGNMENT || seen.pitch % FAKE_PITCH_ALIGNMENT))
        return CUDA_ERROR_INVALID_VALUE;
    *object = (uintptr_t)memcpy(malloc(sizeof seen), &seen, sizeof seen);
    count(1);
    return CUDA_SUCCESS;
}

CUresult cuTexObjectCreate(CUtexObject *pTexObject, const CUDA_RESOURCE_DESC *pResDesc,
                           const CUDA_TEXTURE_DESC *pTexDesc,
                           const CUDA_RESOURCE_VIEW_DESC *pResViewDesc)
{
    (void)pResViewDesc;
    static const char *const storages[] = {"array", "mipmap", "linear", "pitched"};
    fake_log(fake.gpu, "texture %s,edge=%d,filter=%d,flags=%u", storages[pResDesc->resType],
             pTexDesc->addressMode[0], pTexDesc->filterMode, pTexDesc->flags);
    return FAKE_CALL(create_object(pTexObject, pResDesc));
}

CUresult cuSurfObjectCreate(CUsurfObject *pSurfObject, const CUDA_RESOURCE_DESC *pResDesc)
{
    if (pResDesc->resType != CU_RESOURCE_TYPE_ARRAY || !pResDesc->res.array.hArray->takes_surfaces)
        return CUDA_ERROR_INVALID_VALUE;
    return FAKE_CALL(create_object(pSurfObject, pResDesc));
}

CUresult cuTexObjectDestroy(CUtexObject texObject)
{
    return FAKE_DO((free((void *)texObject), count(-1)));
}

CUresult cuSurfObjectDestroy(CUsurfObject surfObject)
{
    return FAKE_DO((free((void *)surfObject), count(-1)));
}

/* read_image(float *out, texture or surface) writes out all its elements, x fastest.
 * read_box(float *out, CUtensorMap) does so for the box at the origin, of one or two axes.
 * raise_surface(surface) adds 1 to each element. */
void fake_run_view_kernel(const char *name, void **arguments)
{
    bool raises = strcmp(name, "raise_surface") == 0;
    struct CUarray_st seen;
    if (raises || strcmp(name, "read_image") == 0) {
        seen = **(CUarray *)arguments[raises ? 0 : 1];
    } else if (strcmp(name, "read_box") == 0) {
        const fake_tensor_map *map = arguments[1];
        seen = (struct CUarray_st){(char *)map->address,
                                   map->box[0] * sizeof(float),
                                   map->stride_bytes[0],
                                   map->box[1],
                                   1,
                                   false};
    } else {
        return;
    }
    float *out = raises ? NULL : *(float **)arguments[0];
    for (size_t y = 0; y < seen.height * seen.depth; y++) {
        float *row = (float *)(seen.bytes + y * seen.pitch);
        for (size_t x = 0; x < seen.row_bytes / sizeof *row; x++) {
            if (raises)
                row[x] += 1;
            else
                *out++ = row[x];
        }
    }
}
