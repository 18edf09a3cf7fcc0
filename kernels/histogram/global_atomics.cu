// Every value is one atomic addition in global memory.
extern "C" __global__ void count(unsigned *bins, const unsigned char *values, int n)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        atomicAdd(&bins[values[i]], 1);
}
