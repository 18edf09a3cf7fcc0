// y = matrix x, with one warp for each row. Numbers are stored as one type and summed as another.
#include "precision.h"

template <class Element, class Accumulator>
__global__ void matvec(Element *y, const Element *matrix, const Element *x, int n)
{
    const int row = blockIdx.x * blockDim.y + threadIdx.y;
    if (row >= n)
        return;
    Accumulator sum = 0;
    for (int i = threadIdx.x; i < n; i += 32)
        sum += convert<Accumulator>(matrix[row * n + i]) * convert<Accumulator>(x[i]);
    for (int by = 16; by > 0; by /= 2)
        sum += __shfl_down_sync(0xffffffff, sum, by);
    if (threadIdx.x == 0)
        y[row] = convert<Element>(sum);
}
