// Layer normalisation along each row, with a weight and a bias for each column.

extern "C" __global__ void __launch_bounds__(row_threads * block_rows)
    layer_norm(float *__restrict__ output, const float *__restrict__ input,
               const float *__restrict__ weight, const float *__restrict__ bias)
{
    const Row row(input);
    float sum = 0.0f, squares = 0.0f;
#if one_pass
    // Measured from the row's first value, the two moments do not cancel when the mean is large.
    const float origin = row.source->lane[0];
    row.each_value([&](float x) {
        sum += x - origin;
        squares += (x - origin) * (x - origin);
    });
    const float shift = row_sum(sum) / columns, mean = origin + shift;
    const float variance = fmaxf(row_sum(squares) / columns - shift * shift, 0.0f);
#else
    row.each_value([&](float x) { sum += x; });
    const float mean = row_sum(sum) / columns;
    row.each_value([&](float x) { squares += (x - mean) * (x - mean); });
    const float variance = row_sum(squares) / columns;
#endif
    const float scale = rsqrtf(variance + 1e-5f);

    if (row.number >= rows)
        return;
    row.each_vector([&](Vector vector, int index) {
        const Vector gain = reinterpret_cast<const Vector *>(weight)[index];
        const Vector offset = reinterpret_cast<const Vector *>(bias)[index];
#pragma unroll
        for (int v = 0; v < lanes; v++)
            vector.lane[v] = (vector.lane[v] - mean) * scale * gain.lane[v] + offset.lane[v];
        reinterpret_cast<Vector *>(output)[row.number * vectors + index] = vector;
    });
}
