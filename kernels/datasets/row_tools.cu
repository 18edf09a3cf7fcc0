// A block works on several rows of a matrix. The threads of one row take turns at its vectors.

constexpr int rows = ROWS, columns = COLUMNS, lanes = vector_width;
constexpr int row_threads = block_size_x, block_rows = block_size_y;
constexpr int vectors = columns / lanes, turns = (vectors + row_threads - 1) / row_threads;
#if in_registers
constexpr int unrolled_turns = turns;
#else
constexpr int unrolled_turns = unroll_turns;
#endif

struct __align__(4 * lanes) Vector {
    float lane[lanes];
};

// Calls visit(turn, index) for each of this thread's vectors.
template <class Visit> __device__ __forceinline__ void each_turn(Visit visit)
{
#pragma unroll unrolled_turns
    for (int turn = 0; turn < turns; turn++) {
        const int index = turn * row_threads + threadIdx.x;
        if (vectors % row_threads == 0 || index < vectors)
            visit(turn, index);
    }
}

// This thread's share of one row. Threads past the last row read that one, and must not store.
struct Row {
    int number;
    const Vector *source;
#if in_registers
    Vector kept[turns];
#endif

    __device__ __forceinline__ explicit Row(const float *matrix)
        : number(blockIdx.x * block_rows + threadIdx.y),
          source(reinterpret_cast<const Vector *>(matrix) + min(number, rows - 1) * vectors)
    {
#if in_registers
        each_turn([&](int turn, int index) { kept[turn] = source[index]; });
#endif
    }

    // Calls visit(vector, index) with a copy of each vector.
    template <class Visit> __device__ __forceinline__ void each_vector(Visit visit) const
    {
#if in_registers
        each_turn([&](int turn, int index) { visit(kept[turn], index); });
#else
        each_turn([&](int, int index) { visit(source[index], index); });
#endif
    }

    template <class Visit> __device__ __forceinline__ void each_value(Visit visit) const
    {
        each_vector([&](Vector vector, int) {
#pragma unroll
            for (int v = 0; v < lanes; v++)
                visit(vector.lane[v]);
        });
    }
};

// Joins the values of a row's threads, and gives each of them the result.
template <class Join> __device__ __forceinline__ float across_row(float value, Join join)
{
#if use_shuffle
#pragma unroll
    for (int flip = (row_threads < 32 ? row_threads : 32) / 2; flip > 0; flip /= 2)
        value = join(value, __shfl_xor_sync(0xffffffff, value, flip));
#if block_size_x > 32
    __shared__ float parts[block_rows][row_threads / 32];
    if (threadIdx.x % 32 == 0)
        parts[threadIdx.y][threadIdx.x / 32] = value;
    __syncthreads();
    value = parts[threadIdx.y][0];
#pragma unroll
    for (int warp = 1; warp < row_threads / 32; warp++)
        value = join(value, parts[threadIdx.y][warp]);
    __syncthreads();
#endif
#else
    __shared__ float parts[block_rows][row_threads];
    parts[threadIdx.y][threadIdx.x] = value;
    __syncthreads();
#pragma unroll
    for (int half = row_threads / 2; half > 0; half /= 2) {
        if (threadIdx.x < half)
            parts[threadIdx.y][threadIdx.x] = value =
                join(value, parts[threadIdx.y][threadIdx.x + half]);
        __syncthreads();
    }
    value = parts[threadIdx.y][0];
    __syncthreads();
#endif
    return value;
}

__device__ __forceinline__ float row_sum(float value)
{
    return across_row(value, [](float a, float b) { return a + b; });
}
