extern "C" __global__ void layer_norm_naive(float *output, const float *input, const float *weight,
                                            const float *bias)
{
    const int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= ROWS)
        return;
    const float *in = input + row * COLUMNS;
    float sum = 0.0f, squares = 0.0f;
    for (int i = 0; i < COLUMNS; i++)
        sum += in[i];
    const float mean = sum / COLUMNS;
    for (int i = 0; i < COLUMNS; i++)
        squares += (in[i] - mean) * (in[i] - mean);
    const float deviation = sqrtf(squares / COLUMNS + 1e-5f);
    for (int i = 0; i < COLUMNS; i++)
        output[row * COLUMNS + i] = (in[i] - mean) / deviation * weight[i] + bias[i];
}
