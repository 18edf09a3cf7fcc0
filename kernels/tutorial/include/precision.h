#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

using bfloat16 = __nv_bfloat16;

// The 16-bit types convert by way of float.
template <class To, class From> __device__ To convert(From value)
{
    if constexpr (sizeof(From) == 2 || sizeof(To) == 2)
        return To(float(value));
    else
        return To(value);
}
