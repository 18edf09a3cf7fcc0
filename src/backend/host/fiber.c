#include "backend/host/fiber.h"

#ifdef KS_OWN_FIBERS

#include <stdint.h>

/* A switch pushes the registers that a call must keep, changes stacks, and pops them. */
#ifdef __x86_64__
enum { FRAME_WORDS = 8, RETURN_WORD = 6 }; /* the last word aligns the stack as a call would */
#define SWITCH                                                                                     \
    "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"                           \
    "mov %rsp, (%rdi)\n"                                                                           \
    "mov (%rsi), %rsp\n"                                                                           \
    "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"                                 \
    "ret\n"
#else
enum { FRAME_WORDS = 20, RETURN_WORD = 11 };
// clang-format off
#define EACH_PAIR(op) \
    op " x19, x20, [sp, 0]\n"  op " x21, x22, [sp, 16]\n"  op " x23, x24, [sp, 32]\n" \
    op " x25, x26, [sp, 48]\n" op " x27, x28, [sp, 64]\n"  op " x29, x30, [sp, 80]\n" \
    op " d8, d9, [sp, 96]\n"   op " d10, d11, [sp, 112]\n" op " d12, d13, [sp, 128]\n" \
    op " d14, d15, [sp, 144]\n"
#define SWITCH \
    "sub sp, sp, 160\n" EACH_PAIR("stp") \
    "mov x2, sp\n str x2, [x0]\n" \
    "ldr x2, [x1]\n mov sp, x2\n" \
    EACH_PAIR("ldp") "add sp, sp, 160\n" \
    "ret\n"
// clang-format on
#endif

__asm__(".pushsection .text\n"
        ".balign 16\n"
        ".globl ks_fiber_switch\n"
        ".type ks_fiber_switch, %function\n"
        "ks_fiber_switch:\n" SWITCH ".size ks_fiber_switch, . - ks_fiber_switch\n"
        ".popsection\n");

void ks_fiber_prepare(ks_fiber *fiber, void *stack, size_t bytes, void (*entry)(void))
{
    uintptr_t *frame = (uintptr_t *)((char *)stack + bytes) - FRAME_WORDS;
    for (int i = 0; i < FRAME_WORDS; i++)
        frame[i] = i == RETURN_WORD ? (uintptr_t)entry : 0;
    fiber->stack_pointer = frame;
}

#else

void ks_fiber_prepare(ks_fiber *fiber, void *stack, size_t bytes, void (*entry)(void))
{
    getcontext(&fiber->context);
    fiber->context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = bytes};
    fiber->context.uc_link = NULL;
    makecontext(&fiber->context, entry, 0);
}

void ks_fiber_switch(ks_fiber *from, ks_fiber *to)
{
    enum { FRAME_BYTES = 512 }; /* more than this function and swapcontext use */
    from->stack_pointer = (char *)__builtin_frame_address(0) - FRAME_BYTES;
    swapcontext(&from->context, &to->context);
}

#endif
