#include "backend/cuda/images.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    ks_view view;
    ks_address array;
    CUarray copy; /* or NULL */
    bool owns_copy;
    unsigned long long object; /* 0 until it is made */
} image;

struct ks_gpu_images {
    image *items;
    size_t count, capacity;
    bool has_copies;
};

ks_gpu_images *ks_gpu_images_create(void)
{
    return ks_alloc(1, sizeof(ks_gpu_images));
}

void ks_gpu_images_destroy(ks_chain *chain, ks_gpu_images *self)
{
    bool is_idle = self->count == 0 || ks_driver_wait(chain);
    /* Backwards, since the first view of a copy owns it. */
    for (size_t i = self->count; is_idle && i-- > 0;) {
        const image *item = &self->items[i];
        if (item->object && item->view.kind == KS_VIEW_SURFACE)
            KS_CU(chain, cuSurfObjectDestroy, item->object);
        else if (item->object)
            KS_CU(chain, cuTexObjectDestroy, item->object);
        if (item->owns_copy)
            KS_CU(chain, cuArrayDestroy, item->copy);
    }
    free(self->items);
    free(self);
}

/* A type that textures do not have is read as its bits: one of 64 as two ints. */
static CUarray_format format_of(ks_scalar scalar)
{
    switch (scalar) {
    case KS_TYPE_FLOAT:
        return CU_AD_FORMAT_FLOAT;
    case KS_TYPE_HALF:
        return CU_AD_FORMAT_HALF;
    case KS_TYPE_INT8:
        return CU_AD_FORMAT_SIGNED_INT8;
    case KS_TYPE_INT16:
        return CU_AD_FORMAT_SIGNED_INT16;
    case KS_TYPE_UINT32:
        return CU_AD_FORMAT_UNSIGNED_INT32;
    default:
        return ks_scalar_bytes(scalar) == 1   ? CU_AD_FORMAT_UNSIGNED_INT8
               : ks_scalar_bytes(scalar) == 2 ? CU_AD_FORMAT_UNSIGNED_INT16
                                              : CU_AD_FORMAT_SIGNED_INT32;
    }
}

static unsigned channels_of(ks_type type)
{
    return ks_scalar_bytes(type.scalar) == sizeof(uint64_t) ? 2 * type.lanes : type.lanes;
}

static const char *name_of(const ks_view *view)
{
    return view->kind == KS_VIEW_SURFACE ? "surface" : "texture";
}

/* 0 where the driver does not say. */
static int device_limit(CUdevice_attribute attribute)
{
    CUdevice device = 0;
    int value = 0;
    bool known = ks_cu.cuCtxGetDevice(&device) == CUDA_SUCCESS &&
                 ks_cu.cuDeviceGetAttribute(&value, attribute, device) == CUDA_SUCCESS;
    return known ? value : 0;
}

static bool is_aligned(uint64_t number, CUdevice_attribute alignment)
{
    int bytes = device_limit(alignment);
    return bytes > 0 && number % (uint64_t)bytes == 0;
}

static CUresourcetype storage_of(const ks_view *view, ks_address array)
{
    if (view->kind == KS_VIEW_SURFACE || (view->has_surface && view->is_written))
        return CU_RESOURCE_TYPE_ARRAY;
    if (view->rank == 1 && !view->is_sampled && !view->is_linear && !view->is_normalized)
        return CU_RESOURCE_TYPE_LINEAR;
    if (view->rank == 2 && view->is_written &&
        is_aligned(array, CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT) &&
        is_aligned(view->stride_bytes[1], CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT))
        return CU_RESOURCE_TYPE_PITCH2D;
    return CU_RESOURCE_TYPE_ARRAY;
}

static void explain_size(const ks_view *view, CUresourcetype storage, ks_error *err)
{
#define MOST(what) CU_DEVICE_ATTRIBUTE_MAXIMUM_##what
    static const CUdevice_attribute textures[3][3] = {
        {MOST(TEXTURE1D_WIDTH)},
        {MOST(TEXTURE2D_WIDTH), MOST(TEXTURE2D_HEIGHT)},
        {MOST(TEXTURE3D_WIDTH), MOST(TEXTURE3D_HEIGHT), MOST(TEXTURE3D_DEPTH)}};
    static const CUdevice_attribute surfaces[3][3] = {
        {MOST(SURFACE1D_WIDTH)},
        {MOST(SURFACE2D_WIDTH), MOST(SURFACE2D_HEIGHT)},
        {MOST(SURFACE3D_WIDTH), MOST(SURFACE3D_HEIGHT), MOST(SURFACE3D_DEPTH)}};
    static const CUdevice_attribute in_place[2][3] = {
        {MOST(TEXTURE1D_LINEAR_WIDTH)},
        {MOST(TEXTURE2D_LINEAR_WIDTH), MOST(TEXTURE2D_LINEAR_HEIGHT)}};
#undef MOST
    const CUdevice_attribute(*limits)[3] = storage != CU_RESOURCE_TYPE_ARRAY ? in_place
                                           : view->has_surface               ? surfaces
                                                                             : textures;
    for (uint32_t axis = 0; axis < view->rank; axis++) {
        int most = device_limit(limits[view->rank - 1][axis]);
        if (most > 0 && view->shape[axis] > (uint64_t)most) {
            ks_error_append(err,
                            ": along %c, such a %s may have %d elements, not %llu; give it a "
                            "smaller `shape`",
                            "xyz"[axis], name_of(view), most,
                            (unsigned long long)view -> shape[axis]);
            return;
        }
    }
}

static bool is_same_layout(const ks_view *a, const ks_view *b)
{
    return a->type.scalar == b->type.scalar && a->type.lanes == b->type.lanes &&
           a->rank == b->rank && memcmp(a->shape, b->shape, a->rank * sizeof *a->shape) == 0 &&
           memcmp(a->stride_bytes, b->stride_bytes, a->rank * sizeof *a->stride_bytes) == 0;
}

static ks_address end_of(const image *item)
{
    ks_address end = item->array + item->view.stride_bytes[0];
    for (uint32_t axis = 0; axis < item->view.rank; axis++)
        end += (item->view.shape[axis] - 1) * item->view.stride_bytes[axis];
    return end;
}

static bool obtain_copy(ks_chain *chain, ks_gpu_images *self, image *item)
{
    const ks_view *view = &item->view;
    bool has_surface = view->has_surface;
    for (const image *other = self->items; other < item; other++) {
        if (!other->owns_copy || other->array >= end_of(item) || item->array >= end_of(other))
            continue;
        if (other->array == item->array && is_same_layout(&other->view, view)) {
            item->copy = other->copy;
            return true;
        }
        if (has_surface && view->is_written)
            return ks_chain_fail(chain, KS_FAULT_REFUSED,
                                 "it overlaps another view of an array that is written through a "
                                 "surface; give both the same offset, type and shape");
    }
    CUDA_ARRAY3D_DESCRIPTOR layout = {.Width = view->shape[0],
                                      .Height = view->rank > 1 ? view->shape[1] : 0,
                                      .Depth = view->rank > 2 ? view->shape[2] : 0,
                                      .Format = format_of(view->type.scalar),
                                      .NumChannels = channels_of(view->type),
                                      .Flags = has_surface ? CUDA_ARRAY3D_SURFACE_LDST : 0};
    item->owns_copy = KS_CU_TRY(chain, cuArray3DCreate, &item->copy, &layout);
    self->has_copies = self->has_copies || item->owns_copy;
    return item->owns_copy;
}

static CUDA_RESOURCE_DESC resource_of(const image *item, CUresourcetype storage)
{
    const ks_view *view = &item->view;
    CUDA_RESOURCE_DESC resource;
    memset(&resource, 0, sizeof resource); /* all of its union */
    resource.resType = storage;
    if (storage == CU_RESOURCE_TYPE_ARRAY) {
        resource.res.array.hArray = item->copy;
    } else if (storage == CU_RESOURCE_TYPE_LINEAR) {
        resource.res.linear.devPtr = item->array;
        resource.res.linear.format = format_of(view->type.scalar);
        resource.res.linear.numChannels = channels_of(view->type);
        resource.res.linear.sizeInBytes = view->shape[0] * view->stride_bytes[0];
    } else {
        resource.res.pitch2D.devPtr = item->array;
        resource.res.pitch2D.format = format_of(view->type.scalar);
        resource.res.pitch2D.numChannels = channels_of(view->type);
        resource.res.pitch2D.width = view->shape[0];
        resource.res.pitch2D.height = view->shape[1];
        resource.res.pitch2D.pitchInBytes = view->stride_bytes[1];
    }
    return resource;
}

static CUDA_TEXTURE_DESC sampling_of(const ks_view *view)
{
    static const CUaddress_mode modes[] = {[KS_EDGE_CLAMP] = CU_TR_ADDRESS_MODE_CLAMP,
                                           [KS_EDGE_BORDER] = CU_TR_ADDRESS_MODE_BORDER,
                                           [KS_EDGE_WRAP] = CU_TR_ADDRESS_MODE_WRAP,
                                           [KS_EDGE_MIRROR] = CU_TR_ADDRESS_MODE_MIRROR};
    CUaddress_mode mode = modes[view->edge];
    bool reads_floats =
        view->reads_unit || view->type.scalar == KS_TYPE_FLOAT || view->type.scalar == KS_TYPE_HALF;
    return (CUDA_TEXTURE_DESC){.addressMode = {mode, mode, mode},
                               .filterMode = view->is_linear ? CU_TR_FILTER_MODE_LINEAR
                                                             : CU_TR_FILTER_MODE_POINT,
                               .flags = (reads_floats ? 0 : CU_TRSF_READ_AS_INTEGER) |
                                        (view->is_normalized ? CU_TRSF_NORMALIZED_COORDINATES : 0)};
}

static bool make_object(ks_chain *chain, image *item, CUresourcetype storage)
{
    CUDA_RESOURCE_DESC resource = resource_of(item, storage);
    if (item->view.kind == KS_VIEW_SURFACE)
        return KS_CU_TRY(chain, cuSurfObjectCreate, &item->object, &resource);
    CUDA_TEXTURE_DESC sampling = sampling_of(&item->view);
    return KS_CU_TRY(chain, cuTexObjectCreate, &item->object, &resource, &sampling, NULL);
}

bool ks_gpu_images_add(ks_chain *chain, ks_gpu_images *self, const ks_view *view, ks_address array,
                       void *value)
{
    self->items = ks_grow(self->items, &self->capacity, self->count + 1, sizeof *self->items);
    image *item = &self->items[self->count++];
    *item = (image){.view = *view, .array = array};
    CUresourcetype storage = storage_of(view, array);
    if (storage == CU_RESOURCE_TYPE_LINEAR &&
        !is_aligned(array, CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT))
        return ks_chain_fail(chain, KS_FAULT_REFUSED,
                             "a texture for tex1Dfetch must start at a multiple of %d bytes; "
                             "change its `offset`",
                             device_limit(CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT));
    if ((storage != CU_RESOURCE_TYPE_ARRAY || obtain_copy(chain, self, item)) &&
        make_object(chain, item, storage)) {
        memcpy(value, &item->object, sizeof item->object);
        return true;
    }
    item->object = 0;
    if (chain->fault == KS_FAULT_REFUSED)
        explain_size(view, storage, chain->err);
    return false;
}

bool ks_gpu_images_suit(ks_chain *chain, const ks_gpu_images *self, size_t step_count)
{
    for (size_t i = 0; step_count > 1 && i < self->count; i++) {
        const ks_view *view = &self->items[i].view;
        if (!self->items[i].copy || !view->is_written || !view->is_addressed)
            continue;
        if (view->has_surface)
            return ks_chain_fail(chain, KS_FAULT_REFUSED,
                                 "a surface is a copy of its array, so steps that take the array "
                                 "itself would not see the same numbers; let them all use its "
                                 "surface or a texture");
        return ks_chain_fail(chain, KS_FAULT_REFUSED,
                             "a texture of this kind is a copy of its array, and would miss what "
                             "earlier steps write there; write through a surface, read with "
                             "tex1Dfetch, or use two axes with rows of a multiple of %d bytes",
                             device_limit(CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT));
    }
    return true;
}

bool ks_gpu_images_have_copies(const ks_gpu_images *self)
{
    return self->has_copies;
}

static bool transfer(ks_chain *chain, const image *item, bool is_back, CUstream stream)
{
    const ks_view *view = &item->view;
    size_t row_bytes = view->shape[0] * view->stride_bytes[0];
    size_t pitch = view->rank > 1 ? view->stride_bytes[1] : row_bytes;
    size_t height = view->rank > 1 ? view->shape[1] : 1;
    size_t depth = view->rank > 2 ? view->shape[2] : 1;
    size_t slice_bytes = view->rank > 2 ? view->stride_bytes[2] : pitch * height;
    /* One copy can take several slices only if they lie whole rows apart. */
    size_t slices = slice_bytes % pitch == 0 ? depth : 1;
    size_t rows = KS_MAX(slice_bytes / pitch, height);
    for (size_t z = 0; z < depth; z += slices) {
        CUdeviceptr address = item->array + z * slice_bytes;
        CUDA_MEMCPY3D copy = is_back ? (CUDA_MEMCPY3D){.srcMemoryType = CU_MEMORYTYPE_ARRAY,
                                                       .srcArray = item->copy,
                                                       .srcZ = z,
                                                       .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                                                       .dstDevice = address,
                                                       .dstPitch = pitch,
                                                       .dstHeight = rows}
                                     : (CUDA_MEMCPY3D){.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                                                       .srcDevice = address,
                                                       .srcPitch = pitch,
                                                       .srcHeight = rows,
                                                       .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                                                       .dstArray = item->copy,
                                                       .dstZ = z};
        copy.WidthInBytes = row_bytes;
        copy.Height = height;
        copy.Depth = slices;
        if (!KS_CU_TRY(chain, cuMemcpy3DAsync, &copy, stream))
            return false;
    }
    return true;
}

bool ks_gpu_images_fill(ks_chain *chain, const ks_gpu_images *self, CUstream stream)
{
    for (size_t i = 0; i < self->count; i++)
        if (self->items[i].owns_copy && !transfer(chain, &self->items[i], false, stream))
            return false;
    return true;
}

bool ks_gpu_images_copy_back(ks_chain *chain, const ks_gpu_images *self, CUstream stream)
{
    for (size_t i = 0; i < self->count; i++) {
        const image *item = &self->items[i];
        if (item->view.kind == KS_VIEW_SURFACE && item->view.is_written &&
            !transfer(chain, item, true, stream))
            return false;
    }
    return true;
}
