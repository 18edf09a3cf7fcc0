#include "backend/cuda/tensor_map.h"

#include <string.h>

enum { TMA_ARCH = 90 };
enum { PADDED_FP4 = 14 }; /* CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN16B, which is new in CUDA 12.8 */
_Static_assert(sizeof(CUtensorMap) == KS_TENSOR_MAP_BYTES, "a kernel takes a CUtensorMap");

/* Only reductions and the fill with NaNs care for more than an element's size. */
static CUtensorMapDataType data_type_of(const ks_view *view)
{
    if (view->is_padded_fp4)
        return (CUtensorMapDataType)PADDED_FP4;
    ks_scalar scalar = view->type.scalar;
    switch (scalar) {
    case KS_TYPE_INT32:
        return CU_TENSOR_MAP_DATA_TYPE_INT32;
    case KS_TYPE_UINT32:
        return CU_TENSOR_MAP_DATA_TYPE_UINT32;
    case KS_TYPE_INT64:
        return CU_TENSOR_MAP_DATA_TYPE_INT64;
    case KS_TYPE_UINT64:
        return CU_TENSOR_MAP_DATA_TYPE_UINT64;
    case KS_TYPE_HALF:
        return CU_TENSOR_MAP_DATA_TYPE_FLOAT16;
    case KS_TYPE_BFLOAT16:
        return CU_TENSOR_MAP_DATA_TYPE_BFLOAT16;
    case KS_TYPE_FLOAT:
        return CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
    case KS_TYPE_DOUBLE:
        return CU_TENSOR_MAP_DATA_TYPE_FLOAT64;
    default:
        return ks_scalar_bytes(scalar) == 1 ? CU_TENSOR_MAP_DATA_TYPE_UINT8
                                            : CU_TENSOR_MAP_DATA_TYPE_UINT16;
    }
}

static CUtensorMapSwizzle swizzle_of(uint32_t bytes)
{
    return bytes == 128  ? CU_TENSOR_MAP_SWIZZLE_128B
           : bytes == 64 ? CU_TENSOR_MAP_SWIZZLE_64B
           : bytes == 32 ? CU_TENSOR_MAP_SWIZZLE_32B
                         : CU_TENSOR_MAP_SWIZZLE_NONE;
}

static CUtensorMapL2promotion promotion_of(uint32_t bytes)
{
    return bytes == 256   ? CU_TENSOR_MAP_L2_PROMOTION_L2_256B
           : bytes == 128 ? CU_TENSOR_MAP_L2_PROMOTION_L2_128B
           : bytes == 64  ? CU_TENSOR_MAP_L2_PROMOTION_L2_64B
                          : CU_TENSOR_MAP_L2_PROMOTION_NONE;
}

bool ks_gpu_tensor_map(ks_chain *chain, const ks_device_info *gpu, const ks_view *view,
                       ks_address array, void *value)
{
    if (gpu->arch < TMA_ARCH)
        return ks_chain_fail(chain, KS_FAULT_REFUSED,
                             "a tensor map needs sm_90 or later, and this GPU is sm_%d",
                             (int)gpu->arch);
    static const cuuint32_t every_element[KS_MAX_VIEW_RANK] = {1, 1, 1, 1, 1};
    _Alignas(KS_TENSOR_MAP_BYTES) CUtensorMap map = {0};
    if (KS_CU_TRY(chain, cuTensorMapEncodeTiled, &map, data_type_of(view), view->rank,
                  (void *)array, view->shape, view->stride_bytes + 1, view->box, every_element,
                  CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle_of(view->swizzle_bytes),
                  promotion_of(view->l2_promotion_bytes),
                  view->fills_with_nan ? CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA
                                       : CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE)) {
        memcpy(value, &map, sizeof map);
        return true;
    }
    uint64_t box_bytes = ks_scalar_bytes(view->type.scalar);
    for (uint32_t axis = 0; axis < view->rank; axis++)
        box_bytes *= view->box[axis];
    if (chain->fault == KS_FAULT_REFUSED && box_bytes > (uint64_t)gpu->max_shared_bytes)
        ks_error_append(chain->err,
                        ": its box takes %llu bytes, and a block's shared memory holds %lld; make "
                        "`box` smaller",
                        (unsigned long long)box_bytes, (long long)gpu->max_shared_bytes);
    return false;
}
