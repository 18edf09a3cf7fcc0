/* The runner child's open device, and the state that all steps of a measurement share. Each step
 * returns false at the first fault, which it leaves in `fault` and `err`. */
#ifndef KS_RUNNER_BENCH_H
#define KS_RUNNER_BENCH_H

#include "backend/backend.h"
#include "backend/sensors.h"

/* Whose fault it is if the child dies, hangs or fails now. */
typedef enum {
    KS_BLAME_DEVICE,
    KS_BLAME_JOB, /* its arrays or its reference kernel */
    KS_BLAME_VARIANT,
} ks_blame;

typedef struct {
    const ks_device_kind *kind;
    ks_device *device;
    ks_device_info info;
    ks_timing timing;
    struct ks_stock *stock;

    ks_sensors *sensors; /* or NULL */
    ks_reading reading;
    double next_reading_s, next_retry_s;

    /* Tells the parent to allow this long for what comes next. */
    void (*watch)(ks_blame blame, double seconds);
    ks_blame blame;

    /* These last for one plan. */
    ks_arena arena;
    ks_fault fault;
    ks_error err;
    ks_buf notes; /* warnings for the user, a line each */
    double kernel_ms;
} ks_bench;

/* Calls a function of the device table, and says whether it worked. */
#define KS_DEVICE(bench, function, ...)                                                            \
    (((bench)->fault = (bench)->kind->function((bench)->device, __VA_ARGS__, &(bench)->err)) ==    \
     KS_FAULT_NONE)

/* Fails with a fault that leaves the device sound. */
#define ks_bench_refuse(bench, ...)                                                                \
    ((bench)->fault = KS_FAULT_REFUSED, ks_fail(&(bench)->err, KS_BAD_INPUT, __VA_ARGS__))

static inline void ks_bench_watch(ks_bench *bench, ks_blame blame, double seconds)
{
    bench->blame = blame;
    bench->watch(blame, seconds);
}

#endif
