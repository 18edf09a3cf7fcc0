// The sum of n counts by CUB. Its working space comes from the job, so that no allocation is timed.
#include <cub/device/device_reduce.cuh>

cudaError_t cub_sum(unsigned long long *total, const unsigned *counts, int n, unsigned char *space,
                    size_t space_bytes, cudaStream_t stream)
{
    return cub::DeviceReduce::Sum(space, space_bytes, counts, total, n, stream);
}
