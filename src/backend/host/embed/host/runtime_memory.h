/* The CUDA runtime's memory. Every kind is the host's own. */
#pragma once

/* Their headers would take names, such as `read` and `link`, that a program is free to use. */
extern "C" void *__ks_mmap(void *, size_t, int, int, int, long) __asm__("mmap");
extern "C" int __ks_mprotect(void *, size_t, int) __asm__("mprotect");
extern "C" int __ks_munmap(void *, size_t) __asm__("munmap");
extern "C" int __ks_page_bytes() __asm__("getpagesize");
extern "C" long __ks_page_count() __asm__("get_phys_pages");

namespace __ks
{
/* It lies between inaccessible pages, as the job's arrays do. */
struct allocation {
    char *data, *mapping;
    size_t bytes, mapping_bytes;
    allocation *next;
};
static allocation *allocations;
static size_t allocated_bytes;

/* A function that leaks at every call must fail before the machine does. */
inline size_t memory_bytes() { return size_t(__ks_page_count()) / 4 * __ks_page_bytes(); }

inline size_t round_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

inline cudaError_t allocate(void **data, size_t bytes)
{
    const size_t fence = 1 << 20;
    const int none = 0, read_and_write = 3, private_and_anonymous = 0x22;
    *data = nullptr;
    if (bytes == 0 || *crash)
        return status();
    locked lock;
    if (bytes > memory_bytes() - allocated_bytes)
        return fail(cudaErrorMemoryAllocation);
    size_t inside = round_up(bytes, __ks_page_bytes()), whole = inside + 2 * fence;
    char *mapping = (char *)__ks_mmap(nullptr, whole, none, private_and_anonymous, -1, 0);
    if (mapping == (char *)-1)
        return fail(cudaErrorMemoryAllocation);
    if (__ks_mprotect(mapping + fence, inside, read_and_write) != 0) {
        __ks_munmap(mapping, whole);
        return fail(cudaErrorMemoryAllocation);
    }
    *data = mapping + fence + inside - round_up(bytes, 256);
    allocations = new allocation{(char *)*data, mapping, bytes, whole, allocations};
    allocated_bytes += bytes;
    return cudaSuccess;
}

inline cudaError_t release(void *data)
{
    locked lock;
    allocation **link = &allocations;
    while (*link && (*link)->data != data)
        link = &(*link)->next;
    allocation *found = *link;
    if (!found)
        return data ? fail(cudaErrorInvalidValue, "the memory to free was not allocated")
                    : status();
    *link = found->next;
    allocated_bytes -= found->bytes;
    __ks_munmap(found->mapping, found->mapping_bytes);
    delete found;
    return status();
}

/* After the program's own destructors. */
__attribute__((__destructor__(101))) static void release_all()
{
    while (allocations)
        release(allocations->data);
}

/* CUDA refuses a copy that starts in an allocation and runs past its end. */
inline bool holds(const void *start, size_t bytes)
{
    locked lock;
    for (const allocation *a = allocations; a; a = a->next)
        if (size_t((const char *)start - a->data) < a->bytes)
            return bytes <= size_t(a->data + a->bytes - (const char *)start);
    return start != nullptr;
}
} // namespace __ks

cudaError_t cudaMalloc(void **data, size_t bytes) { return __ks::allocate(data, bytes); }
cudaError_t cudaMallocHost(void **data, size_t bytes) { return cudaMalloc(data, bytes); }
cudaError_t cudaHostAlloc(void **data, size_t bytes, unsigned) { return cudaMalloc(data, bytes); }
cudaError_t cudaFree(void *data) { return __ks::release(data); }
cudaError_t cudaFreeHost(void *data) { return cudaFree(data); }
cudaError_t cudaFreeAsync(void *data, cudaStream_t) { return cudaFree(data); }
__KS_NOTHING(cudaHostRegister, void *, size_t, unsigned)
__KS_NOTHING(cudaHostUnregister, void *)
__KS_NOTHING(cudaStreamAttachMemAsync, cudaStream_t, void *, size_t, unsigned)
#if CUDART_VERSION >= 13000
__KS_NOTHING(cudaMemPrefetchAsync, const void *, size_t, cudaMemLocation, unsigned, cudaStream_t)
__KS_NOTHING(cudaMemAdvise, const void *, size_t, cudaMemoryAdvise, cudaMemLocation)
#else
__KS_NOTHING(cudaMemPrefetchAsync, const void *, size_t, int, cudaStream_t)
__KS_NOTHING(cudaMemAdvise, const void *, size_t, cudaMemoryAdvise, int)
#endif

cudaError_t cudaMallocManaged(void **data, size_t bytes, unsigned)
{
    return cudaMalloc(data, bytes);
}

cudaError_t cudaMallocAsync(void **data, size_t bytes, cudaStream_t)
{
    return cudaMalloc(data, bytes);
}

cudaError_t cudaMallocPitch(void **data, size_t *pitch, size_t width, size_t height)
{
    *pitch = __ks::round_up(width, 512);
    return cudaMalloc(data, *pitch * height);
}

cudaError_t cudaHostGetDevicePointer(void **on_device, void *on_host, unsigned)
{
    *on_device = on_host;
    return __ks::status();
}

cudaError_t cudaGetSymbolAddress(void **address, const void *symbol)
{
    *address = (void *)symbol;
    return __ks::status();
}

cudaError_t cudaMemGetInfo(size_t *free_bytes, size_t *all_bytes)
{
    *all_bytes = __ks::memory_bytes();
    *free_bytes = *all_bytes - __ks::allocated_bytes;
    return __ks::status();
}

cudaError_t cudaMemcpy2D(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                         size_t width, size_t height, cudaMemcpyKind)
{
    if (width == 0 || height == 0)
        return __ks::status();
    if (width > to_pitch || width > from_pitch)
        return __ks::fail(cudaErrorInvalidPitchValue);
    if (!__ks::holds(to, (height - 1) * to_pitch + width) ||
        !__ks::holds(from, (height - 1) * from_pitch + width))
        return __ks::fail(cudaErrorInvalidValue, "a copy goes outside its allocation");
    for (size_t row = 0; row < height; row++)
        memmove((char *)to + row * to_pitch, (const char *)from + row * from_pitch, width);
    return __ks::status();
}

cudaError_t cudaMemset2D(void *to, size_t pitch, int byte, size_t width, size_t height)
{
    if (width == 0 || height == 0)
        return __ks::status();
    if (width > pitch || !__ks::holds(to, (height - 1) * pitch + width))
        return __ks::fail(cudaErrorInvalidValue, "a cudaMemset goes outside its allocation");
    for (size_t row = 0; row < height; row++)
        memset((char *)to + row * pitch, byte, width);
    return __ks::status();
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind)
{
    return cudaMemcpy2D(to, bytes, from, bytes, bytes, 1, kind);
}

cudaError_t cudaMemset(void *to, int byte, size_t bytes)
{
    return cudaMemset2D(to, bytes, byte, bytes, 1);
}

cudaError_t cudaMemcpyToSymbol(const void *symbol, const void *from, size_t bytes, size_t offset,
                               cudaMemcpyKind kind)
{
    return cudaMemcpy((char *)symbol + offset, from, bytes, kind);
}

cudaError_t cudaMemcpyFromSymbol(void *to, const void *symbol, size_t bytes, size_t offset,
                                 cudaMemcpyKind kind)
{
    return cudaMemcpy(to, (const char *)symbol + offset, bytes, kind);
}

#define __KS_ASYNC(name, arguments, ...)                                                           \
    cudaError_t name##Async(__VA_ARGS__, cudaStream_t) { return name arguments; }
__KS_ASYNC(cudaMemcpy, (a, b, c, d), void *a, const void *b, size_t c, cudaMemcpyKind d)
__KS_ASYNC(cudaMemset, (a, b, c), void *a, int b, size_t c)
__KS_ASYNC(cudaMemcpy2D, (a, b, c, d, e, f, g), void *a, size_t b, const void *c, size_t d,
           size_t e, size_t f, cudaMemcpyKind g)
__KS_ASYNC(cudaMemset2D, (a, b, c, d, e), void *a, size_t b, int c, size_t d, size_t e)
__KS_ASYNC(cudaMemcpyToSymbol, (a, b, c, d, e), const void *a, const void *b, size_t c, size_t d,
           cudaMemcpyKind e)
__KS_ASYNC(cudaMemcpyFromSymbol, (a, b, c, d, e), void *a, const void *b, size_t c, size_t d,
           cudaMemcpyKind e)
