extern "C" __global__ void matvec_naive(double *y, const double *matrix, const double *x, int n)
{
    const int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= n)
        return;
    double sum = 0.0;
    for (int i = 0; i < n; i++)
        sum += matrix[row * n + i] * x[i];
    y[row] = sum;
}
