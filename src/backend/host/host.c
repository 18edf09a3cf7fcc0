/* The `host` back end: runs what build.c makes, on one core. */
#include "backend/host/build.h"
#include "backend/host/grid.h"
#include "backend/host/pages.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"

#include <dlfcn.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>

#define fault_of(fault, err, ...) (ks_error_set(err, KS_FAILED, __VA_ARGS__), fault)

enum { FENCE_BYTES = 16 << 20, DEFAULT_L2_BYTES = 1 << 20 };

/* A recent GPU's, so that a job is refused here when it would be there. */
static const ks_device_info limits = {
    .kind = "host",
    .multiprocessors = 1,
    .max_threads_per_block = KS_HOST_MAX_THREADS,
    .max_block = {1024, 1024, 64},
    .max_grid = {INT32_MAX, 65535, 65535},
    .max_shared_bytes = KS_HOST_MAX_SHARED_BYTES,
};

struct ks_device {
    ks_grid *grid;
    ks_pages *allocations;
    size_t allocation_count, allocation_capacity;
    char *sweeper; /* written to push everything else out of the L2 cache */
};

struct ks_module {
    int fd; /* its number is in the library's name, which must be unique while that is loaded */
    void *library;
    ks_host_module *program;
};

static size_t memory_bytes(void)
{
    return (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
}

static size_t l2_bytes(void)
{
    long bytes = sysconf(_SC_LEVEL2_CACHE_SIZE);
    return bytes > 0 ? (size_t)bytes : DEFAULT_L2_BYTES;
}

static void name_cpu(char *name, size_t size)
{
    struct utsname system;
    snprintf(name, size, "%s CPU", uname(&system) == 0 ? system.machine : "unknown");
    FILE *file = fopen("/proc/cpuinfo", "re");
    if (!file)
        return;
    char line[256], model[100];
    while (fgets(line, sizeof line, file)) {
        if (sscanf(line, "model name : %99[^\n]", model) == 1) {
            snprintf(name, size, "%s", model);
            break;
        }
    }
    fclose(file);
}

static size_t host_list(ks_device_info *devices, ks_error *err)
{
    (void)err;
    devices[0] = limits;
    name_cpu(devices[0].name, sizeof devices[0].name);
    devices[0].memory_bytes = (int64_t)memory_bytes();
    devices[0].l2_bytes = (int64_t)l2_bytes();
    return 1;
}

static ks_fault host_open(const char *uuid, ks_device **device, ks_error *err)
{
    (void)uuid, (void)err;
    *device = ks_alloc(1, sizeof **device);
    (*device)->grid = ks_grid_create();
    return KS_FAULT_NONE;
}

static void host_close(ks_device *device)
{
    if (!device)
        return;
    for (size_t i = 0; i < device->allocation_count; i++)
        ks_pages_unmap(&device->allocations[i]);
    free(device->allocations);
    free(device->sweeper);
    ks_grid_destroy(device->grid);
    free(device);
}

static ks_fault host_allocate(ks_device *device, size_t bytes, ks_address *address, ks_error *err)
{
    ks_pages pages;
    if (bytes > memory_bytes() || !ks_pages_map(&pages, bytes, FENCE_BYTES))
        return fault_of(KS_FAULT_MEMORY, err, "out of host memory for an array of %zu bytes",
                        bytes);
    device->allocations = ks_grow(device->allocations, &device->allocation_capacity,
                                  device->allocation_count + 1, sizeof pages);
    device->allocations[device->allocation_count++] = pages;
    *address = (ks_address)pages.data;
    return KS_FAULT_NONE;
}

static ks_fault host_release(ks_device *device, ks_address address, ks_error *err)
{
    for (size_t i = 0; i < device->allocation_count; i++) {
        if ((ks_address)device->allocations[i].data == address) {
            ks_pages_unmap(&device->allocations[i]);
            device->allocations[i] = device->allocations[--device->allocation_count];
            return KS_FAULT_NONE;
        }
    }
    return fault_of(KS_FAULT_REFUSED, err, "%p was not allocated", (void *)address);
}

static ks_fault host_copy(ks_device *device, ks_transfer transfer, ks_error *err)
{
    (void)device, (void)err;
    if (transfer.bytes)
        memcpy((void *)transfer.to, (const void *)transfer.from, transfer.bytes);
    return KS_FAULT_NONE;
}

static ks_fault host_upload(ks_device *device, ks_address to, ks_bytes from, ks_error *err)
{
    return host_copy(device, (ks_transfer){to, (ks_address)from.data, from.size}, err);
}

static ks_fault host_download(ks_device *device, void *to, ks_address from, size_t bytes,
                              ks_error *err)
{
    return host_copy(device, (ks_transfer){(ks_address)to, from, bytes}, err);
}

static ks_fault host_set(ks_device *device, ks_address to, uint8_t byte, size_t bytes,
                         ks_error *err)
{
    (void)device, (void)err;
    memset((void *)to, byte, bytes);
    return KS_FAULT_NONE;
}

static ks_fault host_poison(ks_device *device, const ks_comparison *comparison, ks_error *err)
{
    (void)device, (void)err;
    for (ks_u64 i = 0; i < comparison->count; i++)
        ks_check_poison(comparison, i);
    return KS_FAULT_NONE;
}

static ks_fault host_inspect(ks_device *device, const ks_inspection *all, ks_error *err)
{
    (void)device, (void)err;
    for (size_t k = 0; k < all->region_count; k++) {
        uint64_t sum = 0;
        ks_region region = all->regions[k];
        for (ks_u64 i = 0, count = ks_check_word_count(region); i < count; i++)
            sum += ks_check_word(region, i);
        all->checksums[k] = sum;
    }
    for (size_t k = 0; k < all->comparison_count; k++) {
        ks_difference total = {0};
        const ks_comparison *comparison = &all->comparisons[k];
        for (ks_u64 i = 0; i < comparison->count; i++)
            ks_check_compare(comparison, i, &total);
        all->differences[k] = total;
    }
    return KS_FAULT_NONE;
}

static ks_fault host_unload(ks_device *device, ks_module *module, ks_error *err)
{
    (void)device, (void)err;
    if (module->library)
        dlclose(module->library);
    if (module->fd >= 0)
        close(module->fd);
    free(module);
    return KS_FAULT_NONE;
}

static ks_fault open_library(ks_module *module, ks_bytes binary, ks_error *err)
{
    module->fd = memfd_create("kernel", MFD_CLOEXEC);
    if (module->fd < 0 || !ks_write_all(module->fd, binary.data, binary.size))
        return fault_of(KS_FAULT_DEVICE, err, "cannot hold the kernel in memory: %s",
                        strerror(errno));
    char path[40];
    snprintf(path, sizeof path, "/proc/self/fd/%d", module->fd);
    module->library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    void *entry = module->library ? dlsym(module->library, KS_HOST_ENTRY) : NULL;
    if (!entry)
        return fault_of(KS_FAULT_REFUSED, err, "cannot load the kernel: %s", dlerror());
    module->program = ((ks_host_module * (*)(void)) entry)();
    return KS_FAULT_NONE;
}

static ks_fault host_load(ks_device *device, ks_bytes binary, ks_module **module, ks_error *err)
{
    ks_module *loaded = ks_alloc(1, sizeof *loaded);
    ks_fault fault = open_library(loaded, binary, err);
    if (fault)
        host_unload(device, loaded, err);
    else
        *module = loaded;
    return fault;
}

static ks_fault host_kernel(ks_device *device, ks_module *module, size_t index, const char *entry,
                            void **kernel, ks_kernel_facts *facts, ks_error *err)
{
    (void)device;
    if (index >= module->program->entry_count)
        return fault_of(KS_FAULT_REFUSED, err, "the program has no kernel '%s'", entry);
    *kernel = (void *)&module->program->entries[index];
    *facts = (ks_kernel_facts){.registers = -1, .static_shared_bytes = -1, .local_bytes = -1};
    return KS_FAULT_NONE;
}

static ks_fault host_symbol(ks_device *device, ks_module *module, size_t index, const char *mangled,
                            ks_address *address, size_t *bytes, ks_error *err)
{
    (void)device;
    if (index >= module->program->symbol_count)
        return fault_of(KS_FAULT_REFUSED, err, "the kernel has no symbol '%s'", mangled);
    ks_host_span symbol = module->program->symbols[index];
    if (!symbol.address)
        return fault_of(KS_FAULT_REFUSED, err, "symbol '%s' is const, so it cannot be filled",
                        mangled);
    *address = (ks_address)symbol.address;
    *bytes = symbol.bytes;
    return KS_FAULT_NONE;
}

static bool within_limits(const ks_device_step *step)
{
    int64_t threads = 1;
    for (int axis = 0; axis < 3; axis++) {
        if (step->block[axis] < 1 || step->block[axis] > limits.max_block[axis] ||
            step->grid[axis] < 1 || step->grid[axis] > limits.max_grid[axis])
            return false;
        threads *= step->block[axis];
    }
    return threads <= limits.max_threads_per_block && step->shared_bytes <= limits.max_shared_bytes;
}

static ks_fault host_repeat(ks_device *device, const ks_launch_order *order, size_t count,
                            double *total_ms, ks_error *err)
{
    for (size_t k = 0; k < order->step_count; k++)
        if (!within_limits(&order->steps[k]))
            return fault_of(KS_FAULT_REFUSED, err,
                            "the grid, block or shared memory is past the device's limits");
    ks_fault fault = KS_FAULT_NONE;
    double start_s = ks_now_s();
    for (size_t i = 0; i < count * order->step_count && !fault; i++)
        fault = ks_grid_run(device->grid, &order->steps[i % order->step_count], err);
    *total_ms = (ks_now_s() - start_s) * 1e3;
    fflush(stdout);
    return fault;
}

static void flush_l2(ks_device *device)
{
    size_t bytes = 2 * l2_bytes();
    if (!device->sweeper)
        device->sweeper = ks_alloc(bytes, 1);
    /* Not memset, which may go around the cache. */
    for (size_t i = 0; i < bytes; i += 64)
        device->sweeper[i]++;
}

static void prepare(ks_device *device, const ks_launch_order *order, ks_error *err)
{
    for (size_t k = 0; k < order->restore_count; k++)
        host_copy(device, order->restores[k], err);
    if (order->flush_l2)
        flush_l2(device);
}

static ks_fault host_sample(ks_device *device, const ks_launch_order *order, size_t count,
                            double *times_ms, ks_error *err)
{
    ks_fault fault = KS_FAULT_NONE;
    for (size_t i = 0; i < count && !fault; i++) {
        prepare(device, order, err);
        fault = host_repeat(device, order, 1, &times_ms[i], err);
    }
    return fault;
}

static ks_fault run_checked(ks_device *device, const ks_device_step *step, double *time_ms,
                            ks_error *err)
{
    const ks_host_module *program = ((const ks_host_entry *)step->kernel)->module;
    if (program->dynamic_shared)
        memset(program->dynamic_shared, KS_HOST_POISON, KS_HOST_MAX_SHARED_BYTES);
    ks_launch_order alone = {.steps = step, .step_count = 1};
    ks_fault fault = host_repeat(device, &alone, 1, time_ms, err);
    if (fault || !program->dynamic_shared)
        return fault;
    for (size_t i = step->shared_bytes; i < KS_HOST_MAX_SHARED_BYTES; i++)
        if (program->dynamic_shared[i] != KS_HOST_POISON)
            return fault_of(KS_FAULT_KERNEL, err,
                            "the kernel wrote byte %zu of dynamic shared memory, but shared_bytes "
                            "is %u",
                            i, step->shared_bytes);
    return KS_FAULT_NONE;
}

static ks_fault host_time_steps(ks_device *device, const ks_launch_order *order, double *times_ms,
                                ks_error *err)
{
    prepare(device, order, err);
    ks_fault fault = KS_FAULT_NONE;
    for (size_t k = 0; k < order->step_count && !fault; k++)
        fault = run_checked(device, &order->steps[k], &times_ms[k], err);
    return fault;
}

static ks_fault host_launch(ks_device *device, const ks_launch_order *order, double *time_ms,
                            double *occupancy, ks_error *err)
{
    double *times_ms = ks_alloc(order->step_count, sizeof *times_ms);
    ks_fault fault = host_time_steps(device, order, times_ms, err);
    *occupancy = NAN;
    *time_ms = 0;
    for (size_t k = 0; k < order->step_count; k++)
        *time_ms += times_ms[k];
    free(times_ms);
    return fault;
}

const ks_backend ks_host_backend = {
    .name = "host",
    .labels = {.times = "CPU times of emulated kernels",
               .caveat = "CPU times",
               .caution = "Times on the host device are CPU times. They say nothing of a GPU.",
               .name_prefix = "host CPU, not a GPU: ",
               .is_emulated = true},
    .fallback_warning = "Kernels will run on the CPU (the 'host' device): all times are CPU times, "
                        "and say nothing about a GPU.",
    .identify = ks_host_compiler,
    .accepts = ks_host_accepts,
    .build = ks_host_build,
    .list = host_list,
    .open = host_open,
    .close = host_close,
    .allocate = host_allocate,
    .release = host_release,
    .upload = host_upload,
    .download = host_download,
    .copy = host_copy,
    .set = host_set,
    .poison = host_poison,
    .inspect = host_inspect,
    .load = host_load,
    .kernel = host_kernel,
    .unload = host_unload,
    .symbol = host_symbol,
    .launch = host_launch,
    .sample = host_sample,
    .time_steps = host_time_steps,
    .repeat = host_repeat,
};
