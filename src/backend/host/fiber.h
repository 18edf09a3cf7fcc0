/* Fibers: stacks that take turns on one thread. */
#ifndef KS_BACKEND_HOST_FIBER_H
#define KS_BACKEND_HOST_FIBER_H

#include <stddef.h>

/* swapcontext makes a system call at every switch, so it is only the fallback. */
#if (defined(__x86_64__) || defined(__aarch64__)) && !defined(KS_PORTABLE_FIBERS)
#define KS_OWN_FIBERS
typedef struct {
    void *stack_pointer;
} ks_fiber;
#else
#include <ucontext.h>
typedef struct {
    void *stack_pointer; /* or somewhat below it */
    ucontext_t context;
} ks_fiber;
#endif

/* The first switch to the fiber calls entry, which must not return. The stack's end must be a
 * multiple of 16. */
void ks_fiber_prepare(ks_fiber *fiber, void *stack, size_t bytes, void (*entry)(void));

/* Saves the caller in `from` and goes on in `to`, which must be another. */
void ks_fiber_switch(ks_fiber *from, ks_fiber *to);

#endif
