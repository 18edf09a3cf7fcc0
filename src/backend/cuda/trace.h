/* Times work by CUPTI's activity records, which say when the GPU began and ended each kernel, copy
 * and fill. There is one trace in a process. */
#ifndef KS_BACKEND_CUDA_TRACE_H
#define KS_BACKEND_CUDA_TRACE_H

#include "backend/cuda/driver.h"

/* Starts to record the current context, in which `own` is ksweep's stream. */
bool ks_trace_start(CUstream own, ks_error *err);

/* Stops or goes on, once it has started. Recording slows launches, and takes memory. */
void ks_trace_pause(bool paused);

/* Says that the next kernels on ksweep's stream are these, and that they are timed as one, from the
 * first's start to the last's end. With NULL they are ksweep's own. From the first call to
 * ks_trace_settle, every kernel on that stream must be announced. */
void ks_trace_expect(size_t kernels, double *time_ms);

/* Once all that has run: adds each time to its place. After a fault it only forgets them. */
bool ks_trace_settle(ks_chain *chain);

/* Gives the time from the first start to the last end of all finished work on other streams, but
 * for one ks_hold, since the last call. It is 0 for none. */
bool ks_trace_take_others(ks_chain *chain, double *time_ms);

/* What that work was, as seen_kernels gives it in backend.h. */
const ks_seen_kernel *ks_trace_last_others(size_t *count, double *copies_ms);

#endif
