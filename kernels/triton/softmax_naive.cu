// One thread for each row, which it sums in double precision.
__global__ void softmax_naive(float *y, const float *x, int rows, int columns)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows)
        return;
    x += row * columns;
    y += row * columns;

    float top = x[0];
    for (int j = 1; j < columns; j++)
        top = fmaxf(top, x[j]);
    double sum = 0;
    for (int j = 0; j < columns; j++)
        sum += expf(x[j] - top);
    for (int j = 0; j < columns; j++)
        y[j] = (float)(expf(x[j] - top) / sum);
}
