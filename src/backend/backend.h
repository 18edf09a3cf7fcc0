/* One table of functions for each kind of device. Only the runner child calls them, so a crash or
 * a hang costs that child alone. Work runs in the order it is given, maybe after the call returns;
 * the calls that give something back wait for all earlier work. */
#ifndef KS_BACKEND_BACKEND_H
#define KS_BACKEND_BACKEND_H

#include "backend/embed/checks.h"
#include "backend/info.h"
#include "base/buffer.h"

enum { KS_MAX_DEVICES = 32, KS_MAX_BATCH = 32 };

typedef struct ks_device ks_device;
typedef struct ks_module ks_module;
typedef uint64_t ks_address;

typedef enum {
    KS_FAULT_NONE,
    KS_FAULT_REFUSED, /* the request cannot be met; the device is still sound */
    KS_FAULT_MEMORY,  /* out of device memory; the device is still sound */
    KS_FAULT_KERNEL,  /* a kernel crashed, and this process's hold on the device with it */
    KS_FAULT_DEVICE,  /* the device or its driver failed, through no fault of a kernel */
} ks_fault;

typedef struct {
    int32_t registers; /* all three are -1 when unknown */
    int64_t static_shared_bytes, local_bytes;
} ks_kernel_facts;

typedef struct {
    ks_address to, from;
    size_t bytes;
} ks_transfer;

typedef struct {
    ks_module *module;
    uint32_t grid[3], block[3];
    uint32_t shared_bytes;
    void **arguments; /* a pointer to the value of each */
    /* Before each launch, outside its time: */
    const ks_transfer *restores;
    size_t restore_count;
    bool flush_l2;
} ks_launch_order;

/* Every function that returns a fault also fills err when there is one. */
typedef struct {
    const char *name;

    /* Lists up to KS_MAX_DEVICES. With none, err says why. */
    size_t (*list)(ks_device_info *devices, ks_error *err);
    ks_fault (*open)(const char *uuid, ks_device **device, ks_error *err);
    /* Takes the compiled embed/checks.cu, which only `cuda` needs. Call it once, after open. */
    ks_fault (*load_checks)(ks_device *device, ks_bytes binary, ks_error *err);
    void (*close)(ks_device *device);

    ks_fault (*allocate)(ks_device *device, size_t bytes, ks_address *address, ks_error *err);
    ks_fault (*release)(ks_device *device, ks_address address, ks_error *err);
    ks_fault (*upload)(ks_device *device, ks_address to, ks_bytes from, ks_error *err);
    ks_fault (*download)(ks_device *device, void *to, ks_address from, size_t bytes, ks_error *err);
    ks_fault (*copy)(ks_device *device, ks_transfer transfer, ks_error *err);
    ks_fault (*set)(ks_device *device, ks_address to, uint8_t byte, size_t bytes, ks_error *err);

    /* The three checks of embed/checks.h. `inspect` does any number of both its kinds at once. */
    ks_fault (*poison)(ks_device *device, const ks_comparison *comparison, ks_error *err);
    ks_fault (*inspect)(ks_device *device, const ks_region *regions, size_t region_count,
                        uint64_t *checksums, const ks_comparison *comparisons,
                        size_t comparison_count, ks_difference *differences, ks_error *err);

    /* entry is the mangled name; `host` binaries hold one kernel and do not need it. */
    ks_fault (*load)(ks_device *device, ks_bytes binary, const char *entry, ks_module **module,
                     ks_kernel_facts *facts, ks_error *err);
    ks_fault (*unload)(ks_device *device, ks_module *module, ks_error *err);
    /* Finds number `index` of the program's symbols, whose mangled name is given too. */
    ks_fault (*symbol)(ks_device *device, ks_module *module, size_t index, const char *mangled,
                       ks_address *address, size_t *bytes, ks_error *err);

    /* Launches once and waits. This comes before `sample`. Occupancy is NaN when unknown. */
    ks_fault (*launch)(ks_device *device, const ks_launch_order *order, double *time_ms,
                       double *occupancy, ks_error *err);
    /* Times up to KS_MAX_BATCH launches, each by itself, and waits. */
    ks_fault (*sample)(ks_device *device, const ks_launch_order *order, size_t count,
                       double *times_ms, ks_error *err);
    /* Launches back to back, with no restores or flushes, waits, and gives the total time. */
    ks_fault (*repeat)(ks_device *device, const ks_launch_order *order, size_t count,
                       double *total_ms, ks_error *err);
} ks_device_kind;

extern const ks_device_kind ks_cuda_device, ks_host_device;

const ks_device_kind *ks_device_kind_named(const char *name); /* or NULL */

#endif
