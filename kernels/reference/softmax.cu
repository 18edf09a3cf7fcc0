extern "C" __global__ void softmax_naive(float *output, const float *input)
{
    const int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= ROWS)
        return;
    const float *in = input + row * COLUMNS;
    float most = in[0], sum = 0.0f;
    for (int i = 0; i < COLUMNS; i++)
        most = fmaxf(most, in[i]);
    for (int i = 0; i < COLUMNS; i++)
        sum += expf(in[i] - most);
    for (int i = 0; i < COLUMNS; i++)
        output[row * COLUMNS + i] = expf(in[i] - most) / sum;
}
