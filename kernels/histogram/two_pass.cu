// Each block of 256 threads writes a histogram of its own, and a second launch adds them up.
extern "C" __global__ void count_parts(unsigned *parts, const unsigned char *values, int n)
{
    __shared__ unsigned own[256];
    own[threadIdx.x] = 0;
    __syncthreads();
    for (int i = blockIdx.x * 256 + threadIdx.x; i < n; i += blocks * 256)
        atomicAdd(&own[values[i]], 1);
    __syncthreads();
    parts[blockIdx.x * 256 + threadIdx.x] = own[threadIdx.x];
}

extern "C" __global__ void add_parts(unsigned *bins, const unsigned *parts)
{
    unsigned sum = 0;
    for (int block = 0; block < blocks; block++)
        sum += parts[block * 256 + threadIdx.x];
    bins[threadIdx.x] += sum;
}
