/* The probe: the part of ksweep that runs inside a PyTorch process, as a shared library. It times a
 * model's calls with the back ends' own code, and copies their outputs to shared memory. It needs
 * nothing of PyTorch or Python for either, so a solution cannot patch them. It gives no verdict.
 *
 * embed/ksweep_torch/probe.py calls it. After a false result, ks_probe_error says why. */
#ifndef KS_PROBE_LIBRARY_H
#define KS_PROBE_LIBRARY_H

#include "backend/backend.h"

#pragma GCC visibility push(default)

const char *ks_probe_error(void);
bool ks_probe_lacks_memory(void); /* that was the reason */

/* *timer is the one that is wanted, and becomes the one in use. Where that is events for want of
 * CUPTI, ks_probe_error says why. */
bool ks_probe_open(const char *backend, const char *uuid, const void *checks, size_t check_bytes,
                   int *timer);

/* One piece of shared memory is attached at a time. NULL attaches none. */
bool ks_probe_attach(const ks_shared_memory *memory, ks_address *address);

bool ks_probe_copy(ks_address to, ks_address from, size_t bytes);
bool ks_probe_poison(ks_address address, size_t bytes);

/* These note one more output of the call at hand, or the text between two. */
void ks_probe_note_nesting(const char *text);
bool ks_probe_note_output(ks_address address, const char *type, int axes, const ks_u64 *shape,
                          const ks_u64 *strides);

/* These go round a kernel of the solution's own, where no timer sees kernels. */
void ks_probe_enter_kernel(const char *name, int64_t x, int64_t y, int64_t z);
void ks_probe_leave_kernel(void);

/* Times a call that notes its outputs, delivers them unless `outputs` is 0, and reports. */
bool ks_probe_call(ks_callback call, ks_address inputs, size_t input_bytes, ks_address outputs,
                   bool is_timed, bool flush_l2);

/* Outputs that were noted outside such a call are reported, and later delivered, by these. */
void ks_probe_report(void);
bool ks_probe_deliver(ks_address outputs);

#pragma GCC visibility pop

#endif
