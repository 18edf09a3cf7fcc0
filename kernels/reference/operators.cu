// The operators of jobs/datasets/tvm.yaml. Each function gives element i of the output, in double.
// A0 to A3, B0 to B3 and OUT0 to OUT3 are the extents of a, b and out, with 1 for a missing axis.
typedef const float *Input;

struct Pixel {
    int n, channel, y, x;
};

__device__ Pixel output_pixel(int i)
{
    return {i / (OUT1 * OUT2 * OUT3), i / (OUT2 * OUT3) % OUT1, i / OUT3 % OUT2, i % OUT3};
}

// Zero outside the image.
__device__ double image_at(Input a, int n, int channel, int y, int x)
{
    return y < 0 || y >= A2 || x < 0 || x >= A3 ? 0.0 : a[((n * A1 + channel) * A2 + y) * A3 + x];
}

__device__ double under_window(Input a, Pixel p, int channel, int ky, int kx)
{
    return image_at(a, p.n, channel, p.y * STRIDE + ky - PADDING, p.x * STRIDE + kx - PADDING);
}

__device__ double conv2d(int i, Input a, Input b, Input c)
{
    const Pixel p = output_pixel(i);
    const int group = p.channel * (A1 / B1) / B0;
    double sum = c[p.channel];
    for (int k = 0; k < B1; k++)
        for (int ky = 0; ky < B2; ky++)
            for (int kx = 0; kx < B3; kx++)
                sum += under_window(a, p, group * B1 + k, ky, kx) *
                       b[((p.channel * B1 + k) * B2 + ky) * B3 + kx];
    return fmax(sum, 0.0);
}

__device__ double conv2d_transposed(int i, Input a, Input b, Input c)
{
    const Pixel p = output_pixel(i);
    double sum = c[p.channel];
    for (int ky = 0; ky < B2; ky++)
        for (int kx = 0; kx < B3; kx++) {
            const int y = p.y + PADDING - ky, x = p.x + PADDING - kx;
            if (y % STRIDE != 0 || x % STRIDE != 0)
                continue;
            for (int k = 0; k < B0; k++)
                sum += image_at(a, p.n, k, y / STRIDE, x / STRIDE) *
                       b[((k * B1 + p.channel) * B2 + ky) * B3 + kx];
        }
    return fmax(sum, 0.0);
}

__device__ double max_pool(int i, Input a, Input, Input)
{
    const Pixel p = output_pixel(i);
    double most = under_window(a, p, p.channel, 0, 0);
    for (int k = 1; k < WINDOW * WINDOW; k++)
        most = fmax(most, under_window(a, p, p.channel, k / WINDOW, k % WINDOW));
    return most;
}

__device__ double average_pool(int i, Input a, Input, Input)
{
    const Pixel p = output_pixel(i);
    double sum = 0.0;
    for (int k = 0; k < WINDOW * WINDOW; k++)
        sum += under_window(a, p, p.channel, k / WINDOW, k % WINDOW);
    return sum / (WINDOW * WINDOW);
}

__device__ double sum_of(Input x, int count, int step = 1)
{
    double sum = 0.0;
    for (int k = 0; k < count; k++)
        sum += x[k * step];
    return sum;
}

__device__ double dot(Input x, Input y, int count, int y_step = 1)
{
    double sum = 0.0;
    for (int k = 0; k < count; k++)
        sum += (double)x[k] * y[k * y_step];
    return sum;
}

__device__ double dense(int i, Input a, Input b, Input c)
{
    return dot(a + i / B0 * A1, b + i % B0 * A1, A1) + c[i % B0];
}

__device__ double dense_gelu(int i, Input a, Input b, Input c)
{
    const double x = dense(i, a, b, c);
    return x * (1.0 + erf(x / sqrt(2.0))) / 2.0;
}

__device__ double batched_product(int i, Input a, Input b, Input)
{
    return dot(a + i / B2 * A2, b + i / (A1 * B2) * B1 * B2 + i % B2, A2, B2);
}

__device__ double softmax(int i, Input a, Input, Input)
{
    Input row = a + i / A1 * A1;
    double most = row[0], sum = 0.0;
    for (int k = 1; k < A1; k++)
        most = fmax(most, (double)row[k]);
    for (int k = 0; k < A1; k++)
        sum += exp(row[k] - most);
    return exp(a[i] - most) / sum;
}

__device__ double layer_norm(int i, Input a, Input b, Input c)
{
    Input row = a + i / A1 * A1;
    const double mean = sum_of(row, A1) / A1, variance = dot(row, row, A1) / A1 - mean * mean;
    return (a[i] - mean) / sqrt(variance + 1e-5) * b[i % A1] + c[i % A1];
}

__device__ double rms_norm(int i, Input a, Input b, Input)
{
    Input row = a + i / A1 * A1;
    return a[i] / sqrt(dot(row, row, A1) / A1 + 1e-5) * b[i % A1];
}

__device__ double global_average(int i, Input a, Input, Input)
{
    return sum_of(a + i * A2 * A3, A2 * A3) / (A2 * A3);
}

__device__ double column_sum(int i, Input a, Input, Input)
{
    return sum_of(a + i, A0, A1);
}

__device__ double swiglu(int i, Input a, Input b, Input)
{
    return a[i] / (1.0 + exp(-(double)a[i])) * b[i];
}

__device__ double residual_relu(int i, Input a, Input b, Input c)
{
    return fmax((double)a[i] + b[i] + c[output_pixel(i).channel], 0.0);
}

extern "C" __global__ void operator_naive(float *out, const float *a, const float *b,
                                          const float *c)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < OUT0 * OUT1 * OUT2 * OUT3)
        out[i] = (float)OPERATOR(i, a, b, c);
}
