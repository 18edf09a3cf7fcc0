/* A rank's runner child, seen from the rank. It replaces a child that dies or hangs, and works out
 * whose fault that was: a variant is blamed only once a new child has found the device sound. */
#ifndef KS_RUNNER_RUNNER_H
#define KS_RUNNER_RUNNER_H

#include "backend/backend.h"
#include "runner/plan_queue.h"

#include <poll.h>

typedef struct ks_runner ks_runner;

/* Starts a child, which looks for devices of this back end. */
ks_runner *ks_runner_create(const ks_backend *backend);
void ks_runner_destroy(ks_runner *runner); /* puts clocks back; accepts NULL */

/* Waits for up to KS_MAX_DEVICES. With none, `why` says why. */
size_t ks_runner_devices(ks_runner *runner, ks_device_info *devices, ks_error *why);

/* The child opens the device, and takes plans once it also has the compiled checks. */
void ks_runner_open(ks_runner *runner, const ks_device_info *device, const ks_timing *timing);
void ks_runner_give_checks(ks_runner *runner, ks_bytes binary);

/* Requests are copied, and carried out in order. `note` comes back with the result. */
void ks_runner_submit(ks_runner *runner, uint64_t ticket, const ks_request *request, ks_bytes note);

typedef enum {
    KS_RUNNER_QUIET,
    KS_RUNNER_RESULT,
    KS_RUNNER_RETIRED, /* the device keeps failing, as err says; its plans are dropped */
    KS_RUNNER_REFUSED, /* clocks may not be set, or a tool is missing, as err says */
} ks_runner_news;

/* Never blocks, but to change clocks or to end a child. A result is good until the next call. */
ks_runner_news ks_runner_next(ks_runner *runner, ks_runner_result *result, ks_error *err);

/* The descriptor is -1 while there is no child. */
struct pollfd ks_runner_pollfd(const ks_runner *runner);

#endif
