extern "C" __global__ void conv2d_naive(float *output, const float *input, const float *weights,
                                        const float *bias)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= BATCH * FILTERS * HEIGHT * WIDTH)
        return;
    const int x = i % WIDTH, y = i / WIDTH % HEIGHT;
    const int f = i / (WIDTH * HEIGHT) % FILTERS, n = i / (WIDTH * HEIGHT * FILTERS);
    float sum = bias[f];
    for (int c = 0; c < CHANNELS; c++)
        for (int ky = 0; ky < WINDOW; ky++)
            for (int kx = 0; kx < WINDOW; kx++) {
                const int row = y + ky - WINDOW / 2, column = x + kx - WINDOW / 2;
                if (row >= 0 && row < HEIGHT && column >= 0 && column < WIDTH)
                    sum += input[((n * CHANNELS + c) * HEIGHT + row) * WIDTH + column] *
                           weights[((f * CHANNELS + c) * WINDOW + ky) * WINDOW + kx];
            }
    output[i] = fmaxf(sum, 0.0f);
}
