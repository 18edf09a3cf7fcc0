__constant__ float filter[FILTER][FILTER];

extern "C" __global__ void convolution_naive(float *output, const float *input)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= WIDTH * HEIGHT)
        return;
    float sum = 0.0f;
    for (int y = 0; y < FILTER; y++)
        for (int x = 0; x < FILTER; x++)
            sum += input[(i / WIDTH + y) * (WIDTH + FILTER - 1) + i % WIDTH + x] * filter[y][x];
    output[i] = sum;
}
