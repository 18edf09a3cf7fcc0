// Only what the kernel needs is compiled: every `missing` here would stop the build.
#include <cub/block/block_scan.cuh>
#include <cuda/barrier>
#include <mma.h>
#include <thrust/device_vector.h>

using namespace nvcuda;
using thrust::device_vector;
namespace w = nvcuda::wmma;

__global__ void tensor(half *a)
{
#pragma unroll
    for (int i = 0; i < 2; i++)
        w::fragment<w::matrix_a, 16, 16, 16, half, w::row_major> missing;
}
template <int n = (1 > 2), class T = thrust::pair<int, int>> void sorted(device_vector<T> &);
template void sorted<1>(device_vector<int> &);
struct Holder : missing {
    Holder();
    Holder &operator=(const Holder &);
} holder, *holders[2];
Holder::Holder() : a{missing}, b(missing) {}
Holder &Holder::operator=(const Holder &) { return missing; }
typedef missing Alias;
auto unused = [](int a) { return missing; };
int main() try { return missing; } catch (...) { return missing; }

// All of these are needed, though some are never named.
namespace a::b
{
enum Kind { ONE = 1 };
extern "C" {
__device__ int first = 5, *second, third[2] = {6, 7};
}
typedef struct {
    int items[2];
} Pair, *PairPointer;
inline __forceinline__ __device__ int *begin(Pair &p) { return p.items; }
__noinline__ __device__ int *end(Pair &p) { return p.items + 2; }
__device__ int twin() { return 3; }
} // namespace a::b
namespace ab
{
__device__ int twin() { return missing; }
}
using a::b::PairPointer;

template <class T> struct Size {
    static const int value = 1;
};
template <> struct Size<char> final {
    static const int value;
};
const int Size<char>::value = 2;
struct Box {
    int inside, twice;
    __device__ Box(int);
    __device__ int operator()(int) const;
};
__device__ Box::Box(int v) : inside{v}, twice(2 * v) {}
__device__ int Box::operator()(int v) const { return twice + v; }
__device__ bool operator<(Box p, Box q) { return p.inside < q.inside; }
template <class T> __device__ auto pick(T) -> Size<T> { return {}; }
template <int n> __device__ int number() { return 0; }
template <> __device__ int number<2>() { return 20; }
__device__ int (*pointer)() = number<2>;
__device__ int (&row)[2] = a::b::third;
constexpr int nine(9);

__global__ void k(int *out)
{
    int values[] = {3, 4}, sum = 0;
    for (int value : *(PairPointer)values)
        sum += value;
    assert(sum == 7 && a::b::ONE == 1 && row[1] == 7 && nine == 9 && pointer() == 20);
    assert(decltype(pick('c'))::value == 2 && Box(4)(1) == 9 && Box(1) < Box(2));
    assert(a::b::twin() == 3);
    atomicAdd(out, 1);
}
