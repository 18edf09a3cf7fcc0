extern "C" __global__ void max_pool_naive(float *output, const float *input)
{
    const int rows = (HEIGHT - WINDOW) / STRIDE + 1, columns = (WIDTH - WINDOW) / STRIDE + 1;
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= PLANES * rows * columns)
        return;
    const int x = i % columns, y = i / columns % rows, plane = i / (columns * rows);
    const float *corner = input + (plane * HEIGHT + y * STRIDE) * WIDTH + x * STRIDE;
    float most = corner[0];
    for (int ky = 0; ky < WINDOW; ky++)
        for (int kx = 0; kx < WINDOW; kx++)
            most = fmaxf(most, corner[ky * WIDTH + kx]);
    output[i] = most;
}
