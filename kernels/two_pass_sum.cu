// Sums n counts in two launches, with no atomics: each block of the first writes its share to
// `parts`, and the one block of the second adds those up. The sum is exact.

// Thread 0 gets the sum over the block.
__device__ unsigned long long block_sum(unsigned long long sum)
{
    __shared__ unsigned long long warp_sums[32];
    for (int half = 16; half > 0; half /= 2)
        sum += __shfl_down_sync(0xffffffff, sum, half);
    if (threadIdx.x % 32 == 0)
        warp_sums[threadIdx.x / 32] = sum;
    __syncthreads();
    if (threadIdx.x == 0)
        for (int warp = 1; warp < blockDim.x / 32; warp++)
            sum += warp_sums[warp];
    return sum;
}

extern "C" __global__ void __launch_bounds__(block_size_x)
    sum_counts(unsigned long long *parts, const unsigned *__restrict__ counts, int n)
{
    const int first = blockIdx.x * block_size_x + threadIdx.x, fours = n / 4;
    unsigned long long sum = first < n % 4 ? counts[fours * 4 + first] : 0;
    // A thread starts several loads before it needs the first.
    for (int i = blockIdx.x * block_size_x * loads + threadIdx.x; i < fours;
         i += gridDim.x * block_size_x * loads) {
        uint4 four[loads] = {};
#pragma unroll
        for (int j = 0; j < loads; j++)
            if (i + j * block_size_x < fours)
                four[j] = reinterpret_cast<const uint4 *>(counts)[i + j * block_size_x];
#pragma unroll
        for (int j = 0; j < loads; j++)
            sum = sum + four[j].x + four[j].y + four[j].z + four[j].w;
    }
    sum = block_sum(sum);
    if (threadIdx.x == 0)
        parts[blockIdx.x] = sum;
}

extern "C" __global__ void sum_parts(unsigned long long *total, const unsigned long long *parts,
                                     int count)
{
    unsigned long long sum = 0;
    for (int i = threadIdx.x; i < count; i += blockDim.x)
        sum += parts[i];
    sum = block_sum(sum);
    if (threadIdx.x == 0)
        *total = sum;
}
