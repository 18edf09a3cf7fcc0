// Headers that kernels commonly include.
#include <assert.h>
#include <cuda_runtime.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <math_constants.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cuda/std/array>
#include <cuda/std/cmath>
#include <cuda/std/cstdint>
#include <cuda/std/limits>
#include <cuda/std/type_traits>

static_assert(cuda::std::is_same<cuda::std::uint8_t, uint8_t>::value, "");

__global__ void k(int *out)
{
    cuda::std::array<float, 2> values = {FLT_MAX, INFINITY};
    assert(std::move(values[0]) == cuda::std::numeric_limits<float>::max());
    assert(values[1] == CUDART_INF_F && cuda::std::sqrt(4.0f) == 2 && INT_MAX == INT32_MAX);
    assert(*new (&values[0]) float(3) == 3);
    if (out[1])
        printf("%d\n", out[1]);
    atomicAdd(out, 1);
}
