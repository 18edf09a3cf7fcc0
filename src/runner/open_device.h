/* An open device, whose calls chain with &&. Whatever takes one returns false at the first fault,
 * and leaves it in `fault` and `err`. */
#ifndef KS_RUNNER_OPEN_DEVICE_H
#define KS_RUNNER_OPEN_DEVICE_H

#include "backend/backend.h"

/* Whose fault it is if the process dies, hangs or fails now. */
typedef enum {
    KS_BLAME_DEVICE,
    KS_BLAME_JOB, /* its arrays or its reference kernel */
    KS_BLAME_VARIANT,
    /* These two run none of their code. A crash is still theirs, but a hang is the driver's. */
    KS_BLAME_JOB_CHORE,
    KS_BLAME_VARIANT_CHORE,
} ks_culprit;

/* Told, before each stretch of work, who answers for it and how long it may take. */
typedef void (*ks_watcher)(ks_culprit blame, double seconds);

typedef struct {
    const ks_backend *backend;
    ks_device *handle;
    ks_watcher watch;
    double chore_s; /* enough to upload, load or check anything of the plan at hand */
    ks_fault fault;
    ks_error err;
} ks_open_device;

enum {
    KS_MAX_PRINTED_BYTES = 4096, /* that are kept of what a variant prints */
    KS_REFERENCE_PATIENCE = 30,  /* a naive reference may take this many of a variant's timeouts */
};

/* Calls a function of the back end, and says whether it worked. */
#define KS_DEVICE(device, function, ...)                                                           \
    (((device)->fault = (device)->backend->function((device)->handle, __VA_ARGS__,                 \
                                                    &(device)->err)) == KS_FAULT_NONE)

/* Fails with a fault that leaves the device sound. */
#define ks_refuse(device, ...)                                                                     \
    ((device)->fault = KS_FAULT_REFUSED, ks_fail(&(device)->err, KS_BAD_INPUT, __VA_ARGS__))

#endif
