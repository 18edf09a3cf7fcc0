/* All that a runner needs to check and time one variant. It names no job, so only rank 0 reads
 * one. All fields are borrowed. */
#ifndef KS_VARIANT_PLAN_H
#define KS_VARIANT_PLAN_H

#include "variant/artifact.h"
#include "variant/launch.h"

enum { KS_MAX_VALUE_BYTES = 32 };

/* How to make an array's contents. */
typedef struct {
    ks_fill fill;       /* but for its rule, which is these four: */
    const char *text;   /* the expression */
    const char **names; /* those that it uses, but `i` */
    ks_value *values;
    size_t name_count;
} ks_recipe;

typedef enum { KS_ROLE_VALUE, KS_ROLE_ARRAY, KS_ROLE_SYMBOL } ks_role;

typedef struct {
    const char *name;
    ks_role role;
    ks_type type;
    uint8_t value[KS_MAX_VALUE_BYTES];
    uint64_t count; /* of scalars */
    ks_access access;
    ks_recipe fill, expect;
    double rtol, atol;   /* or NaN */
    const char *mangled; /* a symbol's name in the binary */
} ks_operand;

/* A compiled kernel with its launch, its arguments and then its symbols. */
typedef struct {
    ks_key program;
    ks_bytes binary;
    const char *entry;
    bool is_ptx; /* the driver compiles it */
    ks_launch launch;
    uint32_t hidden_args;
    ks_operand *operands;
    size_t operand_count;
} ks_call;

/* 0 leaves a setting as it was found. */
typedef struct {
    uint32_t graphics_mhz, memory_mhz, power_mw;
} ks_clocks;

typedef struct {
    ks_call call;
    bool has_reference;
    ks_call reference;
    double give_up_ms; /* one sample is enough above this time; 0 for never */
    /* Not 0 in a round of the finals: time it so often, and check nothing. */
    uint32_t final_samples;
    bool distrusted; /* it may skip work whose result is still there from its last launch */
    ks_clocks clocks;
} ks_plan;

void ks_plan_encode(ks_buf *out, const ks_plan *plan);
bool ks_plan_decode(ks_bytes bytes, ks_arena *arena, ks_plan *plan);
ks_clocks ks_plan_clocks(ks_bytes encoded); /* without decoding the rest */

/* Adds what decides an array's contents, or all that decides a call's results, for hashing. */
void ks_recipe_describe(ks_buf *out, const ks_recipe *recipe);
void ks_call_describe(ks_buf *out, const ks_call *call);

size_t ks_operand_bytes(const ks_operand *operand);

#endif
