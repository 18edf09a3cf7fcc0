/* The `host` back end: runs what build.c makes, on one core. */
#include "backend/host/build.h"
#include "backend/host/grid.h"
#include "backend/host/module.h"
#include "backend/host/pages.h"
#include "backend/host/sharing.h"
#include "base/clock.h"
#include "base/memory.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#define fault_of(fault, err, ...) (ks_error_set(err, KS_FAILED, __VA_ARGS__), fault)

enum { FENCE_BYTES = 16 << 20, DEFAULT_L2_BYTES = 1 << 20 };

struct ks_device {
    ks_block *block;
    ks_host_litter litter;
    ks_pages *allocations;
    size_t allocation_count, allocation_capacity;
    char *sweeper; /* written to push everything else out of the L2 cache */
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
    devices[0] = ks_grid_limits;
    name_cpu(devices[0].name, sizeof devices[0].name);
    devices[0].memory_bytes = (int64_t)memory_bytes();
    devices[0].l2_bytes = (int64_t)l2_bytes();
    return 1;
}

static ks_fault host_open(const char *uuid, ks_device **device, ks_error *err)
{
    (void)uuid, (void)err;
    *device = ks_alloc(1, sizeof **device);
    (*device)->block = ks_block_create();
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
    ks_block_destroy(device->block);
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
        for (ks_u64 i = 0; i < comparison->count + comparison->beyond; i++)
            ks_check_compare(comparison, i, &total);
        all->differences[k] = total;
    }
    return KS_FAULT_NONE;
}

static ks_fault host_load(ks_device *device, ks_bytes binary, ks_module **module, ks_error *err)
{
    *module = ks_host_module_load(binary, device->block, &device->litter, err);
    return *module ? KS_FAULT_NONE : KS_FAULT_REFUSED;
}

static ks_fault host_unload(ks_device *device, ks_module *module, ks_error *err)
{
    (void)device, (void)err;
    ks_host_module_unload(module);
    return KS_FAULT_NONE;
}

static bool host_is_littered(ks_device *device)
{
    return ks_host_litter_is_too_much(&device->litter);
}

static ks_fault host_kernel(ks_device *device, ks_module *module, size_t index, const char *entry,
                            void **kernel, ks_kernel_facts *facts, ks_error *err)
{
    (void)device;
    const ks_host_module *program = ks_host_module_program(module);
    if (index >= program->entry_count)
        return fault_of(KS_FAULT_REFUSED, err, "the program has no kernel '%s'", entry);
    *kernel = (void *)&program->entries[index];
    *facts = (ks_kernel_facts){.registers = -1, .static_shared_bytes = -1, .local_bytes = -1};
    return KS_FAULT_NONE;
}

static ks_fault host_view(ks_device *device, ks_module *module, const ks_view *view,
                          ks_address array, void *value, ks_error *err)
{
    (void)device, (void)err;
    ks_host_module_view(module, view, array, value);
    return KS_FAULT_NONE;
}

static ks_fault host_symbol(ks_device *device, ks_module *module, size_t index, const char *mangled,
                            ks_address *address, size_t *bytes, ks_error *err)
{
    (void)device;
    const ks_host_module *program = ks_host_module_program(module);
    if (index >= program->symbol_count)
        return fault_of(KS_FAULT_REFUSED, err, "the kernel has no symbol '%s'", mangled);
    ks_host_span symbol = program->symbols[index];
    if (!symbol.address)
        return fault_of(KS_FAULT_REFUSED, err, "symbol '%s' is const, so it cannot be filled",
                        mangled);
    *address = (ks_address)symbol.address;
    *bytes = symbol.bytes;
    return KS_FAULT_NONE;
}

static ks_host_xyz xyz_of(const uint32_t *sizes)
{
    return (ks_host_xyz){sizes[0], sizes[1], sizes[2]};
}

static ks_fault run_step(const ks_device_step *step, ks_error *err)
{
    const ks_host_entry *entry = step->kernel;
    ks_host_launch launch = {.module = entry->module,
                             .run = entry->run,
                             .arguments = step->arguments,
                             .grid = xyz_of(step->grid),
                             .block = xyz_of(step->block),
                             .cluster = xyz_of(step->cluster),
                             .shared_bytes = step->shared_bytes,
                             .is_cooperative = step->cooperative};
    char message[KS_HOST_MESSAGE_BYTES] = "";
    ks_host_outcome outcome =
        entry->call ? entry->call(step->arguments, message) : ks_grid_run(&launch, message);
    ks_step_note_returned(step, message);
    if (outcome == KS_HOST_DONE)
        return KS_FAULT_NONE;
    ks_error_set(err, KS_FAILED, "%s", message);
    return outcome == KS_HOST_CRASHED     ? KS_FAULT_KERNEL
           : outcome == KS_HOST_NO_MEMORY ? KS_FAULT_MEMORY
                                          : KS_FAULT_REFUSED;
}

static ks_fault host_repeat(ks_device *device, const ks_launch_order *order, size_t count,
                            double *total_ms, ks_error *err)
{
    bool has_function = false;
    for (size_t k = 0; k < order->step_count; k++)
        has_function |= order->steps[k].is_function;
    if (has_function)
        ks_host_litter_begin(&device->litter);
    ks_fault fault = KS_FAULT_NONE;
    double start_s = ks_now_s();
    for (size_t i = 0; i < count * order->step_count && !fault; i++)
        fault = run_step(&order->steps[i % order->step_count], err);
    *total_ms = (ks_now_s() - start_s) * 1e3;
    if (has_function)
        ks_host_litter_end(&device->litter);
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

static ks_fault host_time_steps(ks_device *device, const ks_launch_order *order, double *times_ms,
                                ks_error *err)
{
    prepare(device, order, err);
    ks_fault fault = KS_FAULT_NONE;
    for (size_t k = 0; k < order->step_count && !fault; k++) {
        ks_launch_order alone = {.steps = &order->steps[k], .step_count = 1};
        fault = host_repeat(device, &alone, 1, &times_ms[k], err);
    }
    return fault;
}

static ks_fault host_launch(ks_device *device, const ks_launch_order *order, double *time_ms,
                            double *occupancy, ks_error *err)
{
    *occupancy = NAN;
    return host_sample(device, order, 1, time_ms, err);
}

static ks_fault host_gather(ks_device *device, const ks_gathering *gathering, ks_error *err)
{
    (void)device, (void)err;
    for (ks_u64 i = 0; i < gathering->count; i++)
        ks_check_gather(gathering, i);
    return KS_FAULT_NONE;
}

static ks_fault host_time_call(ks_device *device, ks_callback call, const ks_launch_order *order,
                               double *time_ms, ks_error *err)
{
    char message[KS_HOST_MESSAGE_BYTES] = "";
    prepare(device, order, err);
    double start_s = ks_now_s();
    int result = call(NULL, NULL, message);
    *time_ms = (ks_now_s() - start_s) * 1e3;
    return result ? fault_of(KS_FAULT_REFUSED, err, "%s", message) : KS_FAULT_NONE;
}

static ks_timer host_use_timer(ks_device *device, ks_timer wanted, ks_error *why_not)
{
    (void)device, (void)wanted, (void)why_not;
    return KS_TIMER_CPU;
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
#ifndef KS_PROBE
    .identify = ks_host_compiler,
    .accepts = ks_host_accepts,
    .build = ks_host_build,
#endif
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
    .view = host_view,
    .is_littered = host_is_littered,
    .unload = host_unload,
    .symbol = host_symbol,
    .use_timer = host_use_timer,
    .launch = host_launch,
    .sample = host_sample,
    .time_steps = host_time_steps,
    .repeat = host_repeat,
    .share = ks_host_share,
    .attach = ks_host_attach,
    .detach = ks_host_detach,
    .gather = host_gather,
    .time_call = host_time_call,
};
