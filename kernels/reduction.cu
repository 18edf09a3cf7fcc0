// Adds n counts to *total. The grid strides over them, and each block adds its share atomically.
// The sum is exact, so one element missed or counted twice is a wrong result.

struct __align__(4 * vector_width) Vector {
    unsigned lane[vector_width];
};

extern "C" __global__ void reduction(unsigned long long *total, const unsigned *__restrict__ counts,
                                     int n)
{
    const int first = blockIdx.x * block_size_x + threadIdx.x, vectors = n / vector_width;
    unsigned long long sum = 0;
    for (int i = first; i < vectors; i += gridDim.x * block_size_x) {
        const Vector vector = reinterpret_cast<const Vector *>(counts)[i];
#pragma unroll
        for (int v = 0; v < vector_width; v++)
            sum += vector.lane[v];
    }
    if (first < n % vector_width)
        sum += counts[vectors * vector_width + first];

    // The tree in shared memory stops at one warp's worth if shuffles do the rest.
    constexpr int survivors = use_shuffle ? 32 : 1;
    __shared__ unsigned long long sums[block_size_x];
    for (int half = block_size_x / 2; half >= survivors; half /= 2) {
        if (threadIdx.x >= half && threadIdx.x < 2 * half)
            sums[threadIdx.x] = sum;
        __syncthreads();
        if (threadIdx.x < half)
            sum += sums[threadIdx.x + half];
    }
    if (threadIdx.x < survivors)
        for (int half = survivors / 2; half > 0; half /= 2)
            sum += __shfl_down_sync(0xffffffff, sum, half);
    if (threadIdx.x == 0)
        atomicAdd(total, sum);
}
