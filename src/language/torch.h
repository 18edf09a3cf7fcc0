/* PyTorch modules, and the talk with the Python processes that build and run them.
 * embed/ksweep_torch/ is the other side. */
#ifndef KS_LANGUAGE_TORCH_H
#define KS_LANGUAGE_TORCH_H

#include "base/buffer.h"

/* The tags of frames, as in wire.py. A request's body is parts, each by ks_put_bytes, of which the
 * first is JSON. */
typedef enum {
    KS_MODULE_IDENTIFY = 1,
    KS_MODULE_BUILD,
    KS_MODULE_OPEN,     /* the device */
    KS_MODULE_LOAD,     /* a problem, or a solution */
    KS_MODULE_CALL,     /* its model, on inputs in shared memory */
    KS_MODULE_DESCRIBE, /* the kernels that it has launched */
    KS_MODULE_ADOPT,    /* the problem's weights */
    KS_MODULE_MAKE,     /* a problem's inputs, and their answers */
    KS_MODULE_DELIVER,  /* those, into shared memory */
    KS_MODULE_COMPILE,  /* a problem, with torch.compile */
    KS_MODULE_REST,     /* give back memory */

    KS_MODULE_DONE, /* parts again. This or the next ends a reply. */
    KS_MODULE_FAILED,
    KS_MODULE_BUSY, /* it is compiling, or was: 1 or 0. Its time starts again. */
    KS_MODULE_SEEN, /* a ks_sighting: see probe/sighting.h */
} ks_module_tag;

/* What the binary of a module's artifact holds. All are borrowed. */
typedef struct {
    ks_bytes settings; /* JSON */
    ks_bytes problem, solution;
    ks_bytes built; /* its extensions and Triton kernels */
} ks_module_binary;

ks_module_binary ks_module_binary_read(ks_bytes binary);

/* Turns this process into a Python that calls the solution once, and prints the line just before
 * that, or the mark before a failure. It returns only if it cannot. */
void ks_module_run_alone(ks_bytes binary, const char *arch, const char *ready_line,
                         const char *failure_mark, ks_error *err);

/* Adds the JSON members that say where the tools for building are. */
void ks_module_emit_tools(ks_buf *out, const char *arch);

#endif
