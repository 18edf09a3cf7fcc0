/* What an expression may use: names, and bounded work and memory. */
#ifndef KS_EXPR_SCOPE_H
#define KS_EXPR_SCOPE_H

#include <stddef.h>

enum {
    KS_EXPR_MAX_BYTES = 1 << 20, /* of text */
    KS_EXPR_MAX_BRACKETS = 100,  /* open at once */
    KS_EXPR_MAX_DEPTH = 500,     /* operations inside one another: a + b + c is two deep */
    KS_EXPR_MAX_ITEMS = 1 << 21, /* in one list or string */
    /* For one evaluation. A step is about one operation, or one item of a list. */
    KS_EXPR_MAX_STEPS = 100000000,
    KS_EXPR_MAX_MEMORY_MB = 256,
};

/* The names an expression may use. A name's position is its slot; a NULL name hides its slot.
 * A name need not be an identifier (GFLOP/s): where one is spelt out, the longest match wins. */
typedef struct {
    const char *const *names;
    size_t count;
} ks_scope;

#endif
