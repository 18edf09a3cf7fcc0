// c = a + b. Each thread adds `tile` vectors of `vector_width` floats, a block apart.

struct __align__(4 * vector_width) Vector {
    float lane[vector_width];
};

extern "C" __global__ void vector_add(float *__restrict__ c, const float *__restrict__ a,
                                      const float *__restrict__ b, int n)
{
#pragma unroll
    for (int t = 0; t < tile; t++) {
        const int i = ((blockIdx.x * tile + t) * block_size_x + threadIdx.x) * vector_width;
        if (i + vector_width <= n) {
            Vector sum = *reinterpret_cast<const Vector *>(a + i);
            const Vector other = *reinterpret_cast<const Vector *>(b + i);
#pragma unroll
            for (int v = 0; v < vector_width; v++)
                sum.lane[v] += other.lane[v];
            *reinterpret_cast<Vector *>(c + i) = sum;
        } else {
            for (int rest = i; rest < n; rest++)
                c[rest] = a[rest] + b[rest];
        }
    }
}
