// One thread for each element.
__global__ void bias_relu_naive(float *y, const float *x, const float *bias, int count, int columns)
{
    int at = blockIdx.x * blockDim.x + threadIdx.x;
    if (at < count)
        y[at] = fmaxf(x[at] + bias[at % columns], 0.0f);
}
