/* What a back end must provide. Each has one folder, which fills this struct, and one row in
 * backends.c. Other code reads these fields, and never asks which back end it has. */
#ifndef KS_BACKEND_BACKEND_H
#define KS_BACKEND_BACKEND_H

#include "backend/embed/checks.h"
#include "backend/info.h"
#include "variant/program.h"
#include "variant/view.h"

#include <math.h>
#include <stdlib.h>

enum { KS_MAX_DEVICES = 32, KS_MAX_BATCH = 32 };

typedef struct ks_device ks_device;
typedef struct ks_module ks_module; /* a loaded program */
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
    void *kernel;
    uint32_t grid[3], block[3];
    uint32_t shared_bytes;
    void **arguments; /* a pointer to the value of each, aligned to 64 bytes if it is a struct */
    bool is_function; /* `kernel` is a host function, and only `arguments` counts */
    bool cooperative, spreads_clusters;
    uint32_t cluster[3]; /* all 0 for none */
    double *returned;    /* or NULL: gets what a function returns, if that is a float, else NaN */
} ks_device_step;

/* A function that succeeds leaves its message empty, or the float that it returned. */
static inline void ks_step_note_returned(const ks_device_step *step, const char *message)
{
    if (step->returned)
        *step->returned = message[0] ? strtod(message, NULL) : NAN;
}

/* One launch of a plan: its steps run in order, and are timed as one. */
typedef struct {
    const ks_device_step *steps;
    size_t step_count;
    /* Before each launch, outside its time: */
    const ks_transfer *restores;
    size_t restore_count;
    bool flush_l2;
    ks_module *module; /* of its steps, and of the views that they use */
    /* Inputs that no earlier launch has left in the cache, to be read into it first. Only `from`
     * and `bytes` count. */
    const ks_transfer *preloads;
    size_t preload_count;
    double patience_ms; /* how long its gate waits for a host function; 0 for the usual */
} ks_launch_order;

/* Memory that other processes can reach too. Plain data, so that it can be sent as it is. */
typedef struct {
    uint8_t handle[64];
    uint64_t bytes;
} ks_shared_memory;

/* A kernel that was seen to run. */
typedef struct {
    const char *name;
    int64_t grid[3], block[3], cluster[3], shared_bytes;
    ks_kernel_facts facts;
    double time_ms;
} ks_seen_kernel;

/* As a host function, but with no program of ksweep's. Returns 0 unless it has failed. */
typedef int (*ks_callback)(void **unused, void *stream, char *message);

/* Any number of the checksums and comparisons of embed/checks.h, with room for their results. */
typedef struct {
    const ks_region *regions;
    size_t region_count;
    uint64_t *checksums;
    const ks_comparison *comparisons;
    size_t comparison_count;
    ks_difference *differences;
} ks_inspection;

/* The passes that give a launch's hardware counters. Starts as zeros, but for `values`. */
typedef struct {
    double *values; /* one for each counter, set once it is done */
    bool is_done, has_failed;
    ks_error why_not;
    double time_ms; /* of the last pass */
} ks_count;

/* How times are presented, so that a CPU's never pass for a GPU's. */
typedef struct {
    const char *times;       /* what they are, for a data set's card */
    const char *caveat;      /* goes beside each time; NULL for a GPU's own */
    const char *caution;     /* a sentence for the end of a summary, or NULL */
    const char *name_prefix; /* goes before the device's name */
    bool is_emulated;        /* the kernels ran on a CPU */
} ks_time_labels;

typedef struct {
    const char *name;
    ks_time_labels labels;
    const char *fallback_warning; /* said when `--device auto` comes down to it */
    bool is_exclusive;            /* two ranks on one device would spoil each other's times */
    bool has_sensors;             /* and clocks: see sensors.h */
    bool has_profilers;           /* CUPTI and compute-sanitizer can watch it */

    /* Its build step, in a compiler child; all NULL if it loads what a language's compiler gives.
     * `identify` adds all that decides its output. `accepts` is asked before a language compiles,
     * and `build` replaces the binary afterwards. A failure's reason is the first line of log. */
    bool (*identify)(ks_buf *identity, ks_error *err);
    bool (*accepts)(const ks_language *language, ks_buf *log);
    bool (*build)(const ks_program *program, const char *scratch, ks_buf *binary, ks_buf *log);

    /* The program whose binary load_checks takes, but for its architecture. It may point to
     * *header. Both are NULL where the checks need no program. */
    ks_program (*checks_program)(ks_file *header);
    ks_fault (*load_checks)(ks_device *device, ks_bytes binary, ks_error *err);

    /* Adds to `setting` the NAME=VALUE under which a new process sees this device alone, as a host
     * function that asks for the first device must. May be NULL. */
    void (*single_out)(const ks_device_info *device, ks_buf *setting);

    /* Only the runner child calls the rest, so a crash or a hang costs that child alone. Work runs
     * in the order it is given, maybe after the call returns; the calls that give something back
     * wait for all earlier work. A function that returns a fault also fills err. */

    /* Lists up to KS_MAX_DEVICES. With none, err says why. */
    size_t (*list)(ks_device_info *devices, ks_error *err);
    ks_fault (*open)(const char *uuid, ks_device **device, ks_error *err);
    void (*close)(ks_device *device);
    /* After a failure of those: whether it will pass, as when an MPS server restarts after a
     * kernel's crash. May be NULL. */
    bool (*is_recovering)(void);

    ks_fault (*allocate)(ks_device *device, size_t bytes, ks_address *address, ks_error *err);
    ks_fault (*release)(ks_device *device, ks_address address, ks_error *err);
    /* For pinned memory that the device can reach. NULL if all its memory is the host's. */
    ks_fault (*allocate_on_host)(ks_device *device, size_t bytes, ks_address *address,
                                 ks_error *err);
    ks_fault (*release_on_host)(ks_device *device, ks_address address, ks_error *err);
    ks_fault (*upload)(ks_device *device, ks_address to, ks_bytes from, ks_error *err);
    ks_fault (*download)(ks_device *device, void *to, ks_address from, size_t bytes, ks_error *err);
    ks_fault (*copy)(ks_device *device, ks_transfer transfer, ks_error *err);
    ks_fault (*set)(ks_device *device, ks_address to, uint8_t byte, size_t bytes, ks_error *err);

    ks_fault (*poison)(ks_device *device, const ks_comparison *comparison, ks_error *err);
    ks_fault (*inspect)(ks_device *device, const ks_inspection *inspection, ks_error *err);

    ks_fault (*load)(ks_device *device, ks_bytes binary, ks_module **module, ks_error *err);
    /* Finds number `index` of the program's entries, a kernel or a host function, whose mangled
     * name is given too. It lasts as long as the module. */
    ks_fault (*kernel)(ks_device *device, ks_module *module, size_t index, const char *entry,
                       void **kernel, ks_kernel_facts *facts, ks_error *err);
    /* Writes the ks_view_bytes that a kernel takes for a view of the array at `array`. The view
     * lasts as long as the module. Where it is a copy, each launch below fills it from the array
     * after the restores, and copies a surface back afterwards, both outside the time. */
    ks_fault (*view)(ks_device *device, ks_module *module, const ks_view *view, ks_address array,
                     void *value, ks_error *err);
    /* Asked after a module is unloaded: whether host functions have left so much behind, such as
     * memory or threads, that a new process should take over. May be NULL. */
    bool (*is_littered)(ks_device *device);
    ks_fault (*unload)(ks_device *device, ks_module *module, ks_error *err);
    /* Finds number `index` of the program's symbols, whose mangled name is given too. */
    ks_fault (*symbol)(ks_device *device, ks_module *module, size_t index, const char *mangled,
                       ks_address *address, size_t *bytes, ks_error *err);

    /* Times from now on with the wanted timer, or with its best for KS_TIMER_UNKNOWN, and returns
     * the one that it uses. Where that is events for want of CUPTI, why_not says why. */
    ks_timer (*use_timer)(ks_device *device, ks_timer wanted, ks_error *why_not);
    /* Obtains all that an order needs, or refuses it, before any launch of it. May be NULL. */
    ks_fault (*prepare)(ks_device *device, const ks_launch_order *order, ks_error *err);
    /* Launches once, waits, and gives a rough time. Occupancy is the first step's, or NaN.
     * The time of a host function's first call includes the start-up of its libraries. */
    ks_fault (*launch)(ks_device *device, const ks_launch_order *order, double *time_ms,
                       double *occupancy, ks_error *err);
    /* Times up to KS_MAX_BATCH launches, each by itself, and waits. */
    ks_fault (*sample)(ks_device *device, const ks_launch_order *order, size_t count,
                       double *times_ms, ks_error *err);
    /* Launches once, waits, and gives the time of each step. */
    ks_fault (*time_steps)(ks_device *device, const ks_launch_order *order, double *times_ms,
                           ks_error *err);
    /* Launches back to back, with no restores or flushes, waits, and gives the total time. */
    ks_fault (*repeat)(ks_device *device, const ks_launch_order *order, size_t count,
                       double *total_ms, ks_error *err);
    /* After `sample`: whether a host function has given the device more work since its call was
     * timed, from a thread of its own. May be NULL. */
    ks_fault (*find_late_work)(ks_device *device, bool *found, ks_error *err);

    /* These serve processes that launch what they like. `share` allocates, and the memory lasts
     * until every process that has it has called `detach`. */
    ks_fault (*share)(ks_device *device, size_t bytes, ks_shared_memory *memory,
                      ks_address *address, ks_error *err);
    ks_fault (*attach)(ks_device *device, const ks_shared_memory *memory, ks_address *address,
                       ks_error *err);
    ks_fault (*detach)(ks_device *device, ks_address address, bool is_owner, ks_error *err);
    ks_fault (*gather)(ks_device *device, const ks_gathering *gathering, ks_error *err);
    /* Takes one sample of a callback. `order` has no steps and no module. */
    ks_fault (*time_call)(ks_device *device, ks_callback call, const ks_launch_order *order,
                          double *time_ms, ks_error *err);
    /* The kernels of that sample, in order, and the time of its copies and fills. They are good
     * until the next call. NULL, or may be NULL, where the timer cannot tell. */
    const ks_seen_kernel *(*seen_kernels)(ks_device *device, size_t *count, double *copies_ms);

    /* All three are NULL without hardware counters. The first fails with KS_BAD_INPUT for a name
     * that is not known. The second launches once and waits. The third gives up passes that are not
     * done. */
    bool (*open_counters)(ks_device *device, const char *const *names, size_t count, ks_error *err);
    ks_fault (*count_pass)(ks_device *device, const ks_launch_order *order, ks_count *count,
                           ks_error *err);
    void (*stop_counting)(ks_device *device);
} ks_backend;

#endif
