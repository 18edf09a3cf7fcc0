extern "C" __global__ void reduction_naive(unsigned long long *total, const unsigned *counts, int n)
{
    unsigned long long sum = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        sum += counts[i];
    atomicAdd(total, sum);
}
