// Barriers, and the ways to declare shared memory. For blocks of 1024 threads.

extern __shared__ int outer[];
extern __shared__ int outer[];
__shared__ int counter;

template <class A, class B> struct pair {
    A a;
    B b;
};

template <class T> __device__ T *dynamic_as()
{
    extern __shared__ __align__(16) unsigned char raw[];
    return reinterpret_cast<T *>(raw);
}

template <class T, int size> __device__ T from_neighbour(T value)
{
    static __shared__ T values[size];
    values[threadIdx.x] = value;
    __syncthreads();
    return values[(threadIdx.x + 1) % size];
}

__device__ int never_called()
{
    int lane = __cvta_generic_to_shared(outer);
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    return lane;
}

#define DECLARE(name) __shared__ extern volatile int name[][32]

extern "C" __global__ void __launch_bounds__(1 << 10, 1) k(int *out)
{
    const int t = threadIdx.x;
    __shared__ float first[2][3], second;
    __shared__ pair<int, pair<char, double>> both;
    __shared__ alignas(64) char aligned[3];
    alignas(32) __shared__ char also_aligned[3];
    __shared__ union {
        int whole;
        float real;
    } either;
    DECLARE(rows);
    const char *text = "extern __shared__ int x[]; asm(";
    assert(text[7] == '_' && R"x(")__shared__)x"[2] == '_' && 1'000 == 1000);
    assert(size_t(aligned) % 64 == 0 && size_t(also_aligned) % 32 == 0);
    asm volatile("" ::: "memory");

#ifdef __KSWEEP_HOST__
    // Nothing is inherited from the block before.
    assert(isnan(first[1][2]) && isnan(second) && isnan(both.b.b) && isnan(either.real));
    assert(outer[t] == -1 && counter == -1);
#endif
    __syncthreads();
    first[1][2] = second = both.b.b = either.real = counter = 0;
    outer[t] = t + blockIdx.x;
    __syncthreads();
    assert(dynamic_as<int>()[1023 - t] == 1023 - t + blockIdx.x);
    assert(rows[t % 32][t / 32] == t % 32 * 32 + t / 32 + blockIdx.x);
    assert((from_neighbour<int, 1024>(t) == (t + 1) % 1024));
    assert((from_neighbour<double, 1024>(t * 0.5) == (t + 1) % 1024 * 0.5));

    assert(__syncthreads_count(t % 3 == 0) == 342);
    assert(__syncthreads_and(t + 1) && !__syncthreads_and(t != 700));
    assert(__syncthreads_or(t == 1023) && !__syncthreads_or(0));

    // Threads that have exited hold up no barrier.
    atomicAdd(out, 1);
    if (t < 32 || t >= 96)
        return;
    atomicAdd(&counter, 1);
    __syncthreads();
    assert(counter == 64);
}
