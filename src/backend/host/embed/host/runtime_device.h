/* The CUDA runtime's answers about the one device. */
#pragma once

/* Each is a field of cudaDeviceProp, its attribute, and its value. */
// clang-format off
#define __KS_PROPERTIES(F) \
    F(major, ComputeCapabilityMajor, __CUDA_ARCH__ / 100) \
    F(minor, ComputeCapabilityMinor, __CUDA_ARCH__ / 10 % 10) \
    F(multiProcessorCount, MultiProcessorCount, KS_HOST_MULTIPROCESSORS) \
    F(warpSize, WarpSize, 32) \
    F(maxThreadsPerBlock, MaxThreadsPerBlock, KS_HOST_MAX_THREADS) \
    F(maxThreadsDim[0], MaxBlockDimX, 1024) \
    F(maxThreadsDim[1], MaxBlockDimY, 1024) \
    F(maxThreadsDim[2], MaxBlockDimZ, 64) \
    F(maxGridSize[0], MaxGridDimX, INT_MAX) \
    F(maxGridSize[1], MaxGridDimY, 65535) \
    F(maxGridSize[2], MaxGridDimZ, 65535) \
    F(maxThreadsPerMultiProcessor, MaxThreadsPerMultiProcessor, KS_HOST_RESIDENT_THREADS) \
    F(maxBlocksPerMultiProcessor, MaxBlocksPerMultiprocessor, KS_HOST_RESIDENT_BLOCKS) \
    F(sharedMemPerBlock, MaxSharedMemoryPerBlock, __ks::DEFAULT_SHARED_BYTES) \
    F(sharedMemPerBlockOptin, MaxSharedMemoryPerBlockOptin, KS_HOST_MAX_SHARED_BYTES) \
    F(sharedMemPerMultiprocessor, MaxSharedMemoryPerMultiprocessor, KS_HOST_RESIDENT_SHARED_BYTES) \
    F(reservedSharedMemPerBlock, ReservedSharedMemoryPerBlock, 1024) \
    F(regsPerBlock, MaxRegistersPerBlock, 65536) \
    F(regsPerMultiprocessor, MaxRegistersPerMultiprocessor, 65536) \
    F(totalConstMem, TotalConstantMemory, 65536) \
    F(l2CacheSize, L2CacheSize, 1 << 20) \
    F(memoryBusWidth, GlobalMemoryBusWidth, 64) \
    F(memPitch, MaxPitch, INT_MAX) \
    F(textureAlignment, TextureAlignment, 512) \
    F(texturePitchAlignment, TexturePitchAlignment, 32) \
    F(asyncEngineCount, AsyncEngineCount, 1) \
    F(canMapHostMemory, CanMapHostMemory, 1) \
    F(concurrentKernels, ConcurrentKernels, 1) \
    F(unifiedAddressing, UnifiedAddressing, 1) \
    F(managedMemory, ManagedMemory, 1) \
    F(concurrentManagedAccess, ConcurrentManagedAccess, 1) \
    F(memoryPoolsSupported, MemoryPoolsSupported, 1) \
    F(cooperativeLaunch, CooperativeLaunch, 1) \
    F(clusterLaunch, ClusterLaunch, 1)
// clang-format on
#define __KS_SET_PROPERTY(field, attribute, value) properties->field = value;
#define __KS_PROPERTY_IF(field, attribute, value) asked == cudaDevAttr##attribute ? (value):

cudaError_t cudaSetDevice(int device)
{
    return device == 0 ? __ks::status() : __ks::fail(cudaErrorInvalidDevice);
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int device)
{
    *properties = cudaDeviceProp();
    strcpy(properties->name, "host CPU");
    properties->totalGlobalMem = __ks::memory_bytes();
    __KS_PROPERTIES(__KS_SET_PROPERTY)
    return cudaSetDevice(device);
}

/* Any other feature is one that the device lacks. */
cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr asked, int device)
{
    const int clock_khz = 1000000;
    bool is_clock = asked == cudaDevAttrClockRate || asked == cudaDevAttrMemoryClockRate;
    *value = is_clock ? clock_khz : __KS_PROPERTIES(__KS_PROPERTY_IF) 0;
    return cudaSetDevice(device);
}

#define __KS_ANSWER(name, answer)                                                                  \
    cudaError_t name(int *value) { return *value = answer, __ks::status(); }
__KS_ANSWER(cudaGetDevice, 0)
__KS_ANSWER(cudaGetDeviceCount, 1)
__KS_ANSWER(cudaDriverGetVersion, CUDART_VERSION)
__KS_ANSWER(cudaRuntimeGetVersion, CUDART_VERSION)

cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest)
{
    if (least)
        *least = 0;
    if (greatest)
        *greatest = 0;
    return __ks::status();
}

/* Registers and static shared memory are not counted. */
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, const void *,
                                                                   int threads, size_t shared_bytes,
                                                                   unsigned)
{
    if (threads < 1)
        return __ks::fail(cudaErrorInvalidValue);
    int by_threads = KS_HOST_RESIDENT_THREADS / __ks::round_up(threads, 32);
    int by_memory = KS_HOST_RESIDENT_SHARED_BYTES / (shared_bytes + 1024);
    *blocks = threads > KS_HOST_MAX_THREADS
                  ? 0
                  : min(min(by_threads, by_memory), int(KS_HOST_RESIDENT_BLOCKS));
    return __ks::status();
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *kernel,
                                                          int threads, size_t shared_bytes)
{
    return cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, kernel, threads,
                                                                  shared_bytes, 0);
}
