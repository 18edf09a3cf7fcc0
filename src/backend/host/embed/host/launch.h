/* Calling the kernel, and the targets of what backend/host/rewrite.c writes into a source. */
#pragma once

static uint3 threadIdx, blockIdx;
static dim3 blockDim, gridDim;
static const int warpSize = 32;

#define __KS_STOP(...) (__ks_module.services.stop(__VA_ARGS__), __builtin_unreachable())

[[noreturn]] inline void __trap() { __KS_STOP(KS_HOST_CRASHED, "the kernel called __trap()"); }

[[noreturn]] inline void __brkpt() { __KS_STOP(KS_HOST_CRASHED, "the kernel called __brkpt()"); }

[[noreturn]] inline void __ks_assert(const char *text, const char *file, int line)
{
    __KS_STOP(KS_HOST_CRASHED, "%s:%d: assertion failed: %s", file, line, text);
}

/* Static constructors run before there are any services. */
inline bool __ks_in_kernel()
{
    return __ks_module.services.is_in_kernel && __ks_module.services.is_in_kernel();
}

/* A misaligned access is harmless on most CPUs and fatal on a GPU. The compiler's alignment
 * sanitizer finds it, and calls this in place of its own library. Host code may go on. */
#ifdef __KS_WHOLE
#define __KS_ON_MISALIGNED __ubsan_handle_type_mismatch_v1
#else
#define __KS_ON_MISALIGNED __ubsan_handle_type_mismatch_v1_abort
#endif
extern "C" __attribute__((__used__)) void __KS_ON_MISALIGNED(void *site, void *)
{
    struct place {
        const char *file;
        unsigned line;
    };
    const place *at = (place *)site;
    if (__ks_in_kernel())
        __KS_STOP(KS_HOST_CRASHED, "%s:%u: misaligned address", at->file, at->line);
}

void __ks_inline_ptx() __KS_CANNOT("inline PTX");

inline void __ks_launch_bounds(unsigned max_threads, int = 0, int = 0)
{
    if (max_threads && __ks_module.thread_count > max_threads)
        __KS_STOP(KS_HOST_BAD_VALUE,
                  "a block of %u threads is more than the kernel's __launch_bounds__(%u)",
                  __ks_module.thread_count, max_threads);
}

inline void __ks_cluster_dims(unsigned x = 0, unsigned y = 1, unsigned z = 1)
{
    ks_host_xyz &size = __ks_module.cluster_size;
    if (x == 0 || (size.x == x && size.y == y && size.z == z))
        return;
    size = {x, y, z};
    __KS_STOP(KS_HOST_OTHER_CLUSTER, "the cluster is not the kernel's __cluster_dims__(%u, %u, %u)",
              x, y, z);
}

/* Tells the device of a __shared__ variable, the first time that its declaration is passed. */
inline int __ks_share(const volatile void *address, size_t bytes)
{
    if (__ks_module.shared_count < KS_HOST_MAX_ITEMS)
        __ks_module.shared[__ks_module.shared_count++] = {(void *)address, bytes};
    __builtin_memset((void *)address, KS_HOST_POISON, bytes);
    return 0;
}

/* Every `extern __shared__` variable becomes a reference that is bound to one of these. */
struct __ks_dynamic_shared {
    static void *memory()
    {
        alignas(1024) static unsigned char bytes[KS_HOST_MAX_SHARED_BYTES];
        if (!__ks_module.dynamic_shared)
            __builtin_memset(bytes, KS_HOST_POISON, sizeof bytes);
        return __ks_module.dynamic_shared = bytes;
    }
    template <class T> operator T &() const { return *(T *)memory(); }
};

namespace __ks
{
template <unsigned... I> struct indices {
};
template <unsigned N, unsigned... I> struct count_to : count_to<N - 1, N - 1, I...> {
};
template <unsigned... I> struct count_to<0, I...> : indices<I...> {
};

/* An argument's value may lie at any address, and its type may have no default constructor. */
template <class T> struct argument {
    alignas(T) char bytes[sizeof(T)];
    explicit argument(const void *from) { __builtin_memcpy(bytes, from, sizeof(T)); }
    T &value() { return *(T *)bytes; }
};

template <class Thread> inline void run_threads(const Thread &thread)
{
    while (__ks_module.started < __ks_module.thread_count) {
        __ks_module.running = __ks_module.started++;
        const ks_host_xyz &index = __ks_module.thread_indices[__ks_module.running];
        threadIdx = {index.x, index.y, index.z};
        thread();
    }
}
} // namespace __ks

template <class Pointer, Pointer kernel> struct __ks_kernel {
    template <class... A> static void loop(A &...values)
    {
        __ks::run_threads([&] { kernel(values...); });
    }

    template <class... A, unsigned... I> static void unpack(void (*)(A...), __ks::indices<I...>)
    {
        loop(__ks::argument<A>(__ks_module.arguments[I]).value()...);
    }

    template <class... A> static ks_host_entry __entry(void (*)(A...))
    {
        return {&__ks_module, [] { unpack(kernel, __ks::count_to<sizeof...(A)>()); }, nullptr};
    }
};

template <unsigned count> inline void *__ks_module_of(const ks_host_entry (&entries)[count])
{
    __ks_module.entries = entries;
    __ks_module.entry_count = count;
    __ks_module.thread_index = (ks_host_xyz *)&threadIdx;
    __ks_module.block_index = (ks_host_xyz *)&blockIdx;
    __ks_module.block_size = (ks_host_xyz *)&blockDim;
    __ks_module.grid_size = (ks_host_xyz *)&gridDim;
    return &__ks_module;
}

template <class T> inline void __ks_symbol(T &symbol)
{
    __ks_module.symbols[__ks_module.symbol_count++] = {(void *)&symbol, sizeof symbol};
}

template <class T> inline void __ks_symbol(const T &symbol)
{
    __ks_module.symbols[__ks_module.symbol_count++] = {nullptr, sizeof symbol};
}

#define __KS_EXPORT                                                                                \
    extern "C" __attribute__((__visibility__("default"), __used__, __externally_visible__))
