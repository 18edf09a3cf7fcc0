// c = a + b, with `tile` elements for each thread, a block apart.

extern "C" __global__ void tiled_vector_add(float *c, const float *a, const float *b, int n)
{
#pragma unroll loop_unroll_factor_tile
    for (int t = 0; t < tile; t++) {
        const int i = (blockIdx.x * tile + t) * block_size_x + threadIdx.x;
        if (i < n)
            c[i] = a[i] + b[i];
    }
}
