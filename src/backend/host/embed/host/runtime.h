/* The CUDA runtime for host functions: errors, launches, streams and events. All work is done as it
 * is asked for, which is one of the orders that streams allow. The toolkit's headers declare the
 * whole of it, so what is not defined here fails at the link, and only if it is reached. */
#pragma once

namespace __ks
{
static thread_local cudaError_t last_error;
static thread_local char last_message[KS_HOST_MESSAGE_BYTES]; /* what more is known of it */
static char crash[KS_HOST_MESSAGE_BYTES];                     /* of a kernel; it is never cleared */

inline cudaError_t status() { return *crash ? cudaErrorLaunchFailure : cudaSuccess; }

inline cudaError_t fail(cudaError_t error, const char *message = "")
{
    snprintf(last_message, sizeof last_message, "%s", message);
    return last_error = error;
}

struct locked {
    static bool &flag()
    {
        static bool value;
        return value;
    }
    locked()
    {
        while (__atomic_test_and_set(&flag(), __ATOMIC_ACQUIRE)) {
        }
    }
    ~locked() { __atomic_clear(&flag(), __ATOMIC_RELEASE); }
};

/* What is known of the kernel at an address. */
struct kernel {
    const void *address;
    void (*call)(void **arguments);
    size_t most_shared_bytes;
    kernel *next;
};
static kernel *kernels;

enum { DEFAULT_SHARED_BYTES = 48 * 1024 };

inline kernel *find_kernel(const void *address)
{
    kernel *found = kernels;
    while (found && found->address != address)
        found = found->next;
    return found;
}

inline cudaError_t error_of(ks_host_outcome outcome)
{
    return outcome == KS_HOST_BAD_SHAPE         ? cudaErrorInvalidConfiguration
           : outcome == KS_HOST_BAD_VALUE       ? cudaErrorInvalidValue
           : outcome == KS_HOST_BAD_CLUSTER     ? cudaErrorInvalidClusterSize
           : outcome == KS_HOST_BAD_COOPERATION ? cudaErrorCooperativeLaunchTooLarge
                                                : cudaErrorMemoryAllocation;
}

inline cudaError_t launch(const ks_host_launch &what, const void *address)
{
    if (*crash)
        return status();
    if (!__ks_module.services.launch) {
        snprintf(crash, sizeof crash, "the host device cannot run %s; use a GPU",
                 "kernels that a static constructor launches");
        return status();
    }
    kernel *known = find_kernel(address);
    if (what.shared_bytes > (known ? known->most_shared_bytes : DEFAULT_SHARED_BYTES))
        return fail(cudaErrorInvalidValue,
                    "the launch has more shared memory than cudaFuncSetAttribute has allowed");
    char message[KS_HOST_MESSAGE_BYTES];
    ks_host_outcome outcome = __ks_module.services.launch(&what, message);
    if (outcome == KS_HOST_CRASHED) {
        /* The function may well exit when it learns of this. */
        fprintf(stderr, "%s\n", message);
        memcpy(crash, message, sizeof crash);
    } else if (outcome) {
        return fail(error_of(outcome), message);
    }
    return cudaSuccess;
}
} // namespace __ks

/* What stood between <<< and >>>. It lasts while the kernel is called. */
struct __ks_configuration {
    static __ks_configuration *&pending()
    {
        static thread_local __ks_configuration *newest;
        return newest;
    }

    __ks_configuration *previous = pending();
    ks_host_launch launch = {&__ks_module};
    cudaError_t result = cudaSuccess;

    __ks_configuration(dim3 grid, dim3 block, size_t shared_bytes = 0, cudaStream_t = nullptr)
    {
        if (__ks_in_kernel())
            __KS_STOP(KS_HOST_CRASHED, "the host device cannot run %s; use a GPU",
                      "kernels that launch kernels");
        launch.grid = {grid.x, grid.y, grid.z};
        launch.block = {block.x, block.y, block.z};
        launch.shared_bytes = shared_bytes;
        pending() = this;
    }

    ~__ks_configuration()
    {
        if (pending() == this)
            pending() = previous;
    }
};

/* A kernel calls this with its body, which holds its arguments. Each thread gets a copy. */
template <class Body> inline void __ks_enter(const void *address, Body body)
{
    __ks_configuration *configuration = __ks_configuration::pending();
    if (!configuration)
        return body();
    __ks_configuration::pending() = configuration->previous;
    configuration->launch.arguments = (void **)&body;
    configuration->launch.run = [] {
        const Body &original = *(const Body *)__ks_module.arguments;
        __ks::run_threads([&] {
            Body own = original;
            own();
        });
    };
    configuration->result = __ks::launch(configuration->launch, address);
}

/* A kernel that mentions this is listed as the program loads, so that it can be found by address.
 */
template <class Pointer, Pointer pointer> struct __ks_known {
    template <class... A, unsigned... I>
    static void unpack(void (*)(A...), void **arguments, __ks::indices<I...>)
    {
        pointer(__ks::argument<A>(arguments[I]).value()...);
    }

    template <class... A> static __ks::kernel *list(void (*)(A...))
    {
        static __ks::kernel facts = {
            (const void *)pointer,
            [](void **arguments) { unpack(pointer, arguments, __ks::count_to<sizeof...(A)>()); },
            __ks::DEFAULT_SHARED_BYTES, __ks::kernels};
        return __ks::kernels = &facts;
    }

    static __ks::kernel *const listed;
    static const void *__address() { return (void)&listed, (const void *)pointer; }
};
template <class Pointer, Pointer pointer>
__ks::kernel *const __ks_known<Pointer, pointer>::listed = list(pointer);

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *address,
                                void **arguments)
{
    __ks::kernel *known = __ks::find_kernel(address);
    if (!known)
        return __ks::fail(cudaErrorInvalidDeviceFunction);
    __ks_configuration configuration(config->gridDim, config->blockDim, config->dynamicSmemBytes);
    for (unsigned i = 0; i < config->numAttrs; i++) {
        const cudaLaunchAttribute &attribute = config->attrs[i];
        if (attribute.id == cudaLaunchAttributeCooperative)
            configuration.launch.is_cooperative = attribute.val.cooperative;
        if (attribute.id == cudaLaunchAttributeClusterDimension)
            configuration.launch.cluster = __ks::bits<ks_host_xyz>(attribute.val.clusterDim);
    }
    known->call(arguments);
    return configuration.result;
}

cudaError_t cudaLaunchKernel(const void *address, dim3 grid, dim3 block, void **arguments,
                             size_t shared_bytes, cudaStream_t stream)
{
    cudaLaunchConfig_t config = {grid, block, shared_bytes, stream};
    return cudaLaunchKernelExC(&config, address, arguments);
}

cudaError_t cudaLaunchCooperativeKernel(const void *address, dim3 grid, dim3 block,
                                        void **arguments, size_t shared_bytes, cudaStream_t stream)
{
    cudaLaunchAttribute attribute = {cudaLaunchAttributeCooperative};
    attribute.val.cooperative = 1;
    cudaLaunchConfig_t config = {grid, block, shared_bytes, stream, &attribute, 1};
    return cudaLaunchKernelExC(&config, address, arguments);
}

cudaError_t cudaFuncSetAttribute(const void *address, cudaFuncAttribute attribute, int value)
{
    __ks::kernel *known = __ks::find_kernel(address);
    if (!known)
        return __ks::fail(cudaErrorInvalidDeviceFunction);
    if (attribute == cudaFuncAttributeMaxDynamicSharedMemorySize) {
        if (value < 0 || value > KS_HOST_MAX_SHARED_BYTES)
            return __ks::fail(cudaErrorInvalidValue,
                              "the shared memory is past the device's limits");
        known->most_shared_bytes = value;
    }
    return __ks::status();
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, const void *address)
{
    __ks::kernel *known = __ks::find_kernel(address);
    *attributes = cudaFuncAttributes();
    attributes->maxThreadsPerBlock = KS_HOST_MAX_THREADS;
    attributes->maxDynamicSharedSizeBytes =
        known ? known->most_shared_bytes : __ks::DEFAULT_SHARED_BYTES;
    attributes->ptxVersion = attributes->binaryVersion = __CUDA_ARCH__ / 10;
    return __ks::status();
}

cudaError_t cudaPeekAtLastError() { return *__ks::crash ? __ks::status() : __ks::last_error; }

cudaError_t cudaGetLastError()
{
    cudaError_t error = cudaPeekAtLastError();
    __ks::last_error = cudaSuccess;
    return error;
}

// clang-format off
#define __KS_ERRORS(F) \
    F(cudaSuccess, "no error") \
    F(cudaErrorInvalidValue, "invalid argument") \
    F(cudaErrorMemoryAllocation, "out of memory") \
    F(cudaErrorInvalidConfiguration, "invalid configuration argument") \
    F(cudaErrorInvalidPitchValue, "invalid pitch argument") \
    F(cudaErrorInvalidDeviceFunction, "invalid device function") \
    F(cudaErrorInvalidDevice, "invalid device ordinal") \
    F(cudaErrorInvalidResourceHandle, "invalid resource handle") \
    F(cudaErrorNotReady, "device not ready") \
    F(cudaErrorLaunchOutOfResources, "too many resources requested for launch") \
    F(cudaErrorLaunchFailure, "unspecified launch failure") \
    F(cudaErrorCooperativeLaunchTooLarge, "too many blocks in cooperative launch") \
    F(cudaErrorNotSupported, "operation not supported") \
    F(cudaErrorInvalidClusterSize, "a kernel launch error has occurred due to cluster misconfiguration") \
    F(cudaErrorUnknown, "unknown error")
// clang-format on
#define __KS_NAME_IF(name, text) error == name ? #name:
#define __KS_TEXT_IF(name, text) error == name ? text:
const char *cudaGetErrorName(cudaError_t error) { return __KS_ERRORS(__KS_NAME_IF) "cudaError"; }
const char *cudaGetErrorString(cudaError_t error) { return __KS_ERRORS(__KS_TEXT_IF) "an error"; }

/* With nothing ever left to do, these have nothing to do. */
#define __KS_NOTHING(name, ...)                                                                    \
    cudaError_t name(__VA_ARGS__) { return __ks::status(); }
__KS_NOTHING(cudaDeviceSynchronize)
__KS_NOTHING(cudaStreamSynchronize, cudaStream_t)
__KS_NOTHING(cudaStreamQuery, cudaStream_t)
__KS_NOTHING(cudaStreamWaitEvent, cudaStream_t, cudaEvent_t, unsigned)
__KS_NOTHING(cudaStreamDestroy, cudaStream_t)
__KS_NOTHING(cudaStreamSetAttribute, cudaStream_t, cudaStreamAttrID, const cudaStreamAttrValue *)
__KS_NOTHING(cudaEventSynchronize, cudaEvent_t)
__KS_NOTHING(cudaEventQuery, cudaEvent_t)
__KS_NOTHING(cudaFuncSetCacheConfig, const void *, cudaFuncCache)
__KS_NOTHING(cudaDeviceSetCacheConfig, cudaFuncCache)
__KS_NOTHING(cudaDeviceSetLimit, cudaLimit, size_t)
__KS_NOTHING(cudaSetDeviceFlags, unsigned)
extern "C" __KS_NOTHING(cudaProfilerStart) extern "C" __KS_NOTHING(cudaProfilerStop)

    cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned, int)
{
    static size_t last = 16; /* past the numbers of the built-in streams */
    *stream = (cudaStream_t)__atomic_add_fetch(&last, 1, __ATOMIC_RELAXED);
    return __ks::status();
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags)
{
    return cudaStreamCreateWithPriority(stream, flags, 0);
}

cudaError_t cudaStreamCreate(cudaStream_t *stream) { return cudaStreamCreateWithFlags(stream, 0); }

cudaError_t cudaLaunchHostFunc(cudaStream_t, cudaHostFn_t function, void *data)
{
    function(data);
    return __ks::status();
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void *data,
                                  unsigned)
{
    callback(stream, __ks::status(), data);
    return __ks::status();
}

struct CUevent_st {
    bool is_timed;
    long long time_ns; /* 0 until it is recorded */
};

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags)
{
    *event = new CUevent_st{!(flags & cudaEventDisableTiming), 0};
    return __ks::status();
}

cudaError_t cudaEventCreate(cudaEvent_t *event) { return cudaEventCreateWithFlags(event, 0); }

cudaError_t cudaEventDestroy(cudaEvent_t event)
{
    delete event;
    return __ks::status();
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t)
{
    if (!event)
        return __ks::fail(cudaErrorInvalidResourceHandle);
    event->time_ns = event->is_timed ? clock64() : 0;
    return __ks::status();
}

cudaError_t cudaEventElapsedTime(float *time_ms, cudaEvent_t start, cudaEvent_t end)
{
    if (!start || !end || !start->time_ns || !end->time_ns)
        return __ks::fail(cudaErrorInvalidResourceHandle);
    *time_ms = (end->time_ns - start->time_ns) * 1e-6f;
    return __ks::status();
}

/* The C library's `assert` calls this, in a kernel and in host code alike. */
extern "C" void __assert_fail(const char *text, const char *file, unsigned line,
                              const char *) noexcept
{
    if (__ks_in_kernel())
        __ks_assert(text, file, line);
    fprintf(stderr, "%s:%u: assertion failed: %s\n", file, line, text);
    abort();
}
