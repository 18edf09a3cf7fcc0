// Each block counts in shared memory, in several copies so that fewer threads meet at a bin, and
// then adds its counts to the result.
extern "C" __global__ void count(unsigned *bins, const unsigned char *values, int n)
{
    __shared__ unsigned own[256][copies];
    for (int bin = threadIdx.x; bin < 256; bin += blockDim.x)
        for (int copy = 0; copy < copies; copy++)
            own[bin][copy] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        atomicAdd(&own[values[i]][threadIdx.x % copies], 1);
    __syncthreads();
    for (int bin = threadIdx.x; bin < 256; bin += blockDim.x) {
        unsigned sum = 0;
        for (int copy = 0; copy < copies; copy++)
            sum += own[bin][copy];
        atomicAdd(&bins[bin], sum);
    }
}
