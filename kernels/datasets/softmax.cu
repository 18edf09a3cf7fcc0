// Softmax along each row.

__device__ __forceinline__ float exponential(float x)
{
#if fast_exp
    return __expf(x);
#else
    return expf(x);
#endif
}

extern "C" __global__ void __launch_bounds__(row_threads * block_rows)
    softmax(float *__restrict__ output, const float *__restrict__ input)
{
    const Row row(input);
    float own_most = -3.402823466e38f, sum = 0.0f;
#if one_pass
    // The sum is kept relative to the largest value so far.
    row.each_value([&](float x) {
        const float higher = fmaxf(own_most, x);
        sum = sum * exponential(own_most - higher) + exponential(x - higher);
        own_most = higher;
    });
#else
    row.each_value([&](float x) { own_most = fmaxf(own_most, x); });
#endif
    const float most = across_row(own_most, [](float a, float b) { return fmaxf(a, b); });
#if one_pass
    sum *= exponential(own_most - most);
#else
    row.each_value([&](float x) { sum += exponential(x - most); });
#endif
    const float scale = 1.0f / row_sum(sum);

    if (row.number >= rows)
        return;
    row.each_vector([&](Vector vector, int index) {
#pragma unroll
        for (int v = 0; v < lanes; v++)
            vector.lane[v] = exponential(vector.lane[v] - most) * scale;
        reinterpret_cast<Vector *>(output)[row.number * vectors + index] = vector;
    });
}
