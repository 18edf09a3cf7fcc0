/* Puts a call on the device, ready to launch. */
#ifndef KS_RUNNER_STAGE_H
#define KS_RUNNER_STAGE_H

#include "runner/stock.h"

typedef struct {
    const ks_call *call;
    ks_launch_order order;
    ks_address *addresses; /* for each operand that is an array */
    ks_transfer *restores; /* the order's */
    ks_kernel_facts facts;
} ks_stage;

/* Long enough to make, upload and check any array. */
#define KS_ARRAY_TIMEOUT_S 1800.0

/* Finds or makes the call's arrays. */
bool ks_stage_arrays(ks_bench *bench, const ks_call *call, ks_stage *stage);

/* From now on, each launch finds all ones in the outputs that have no fill. */
bool ks_stage_wipe_outputs(ks_bench *bench, ks_stage *stage);

/* Loads its program, and fills its symbols. */
bool ks_stage_load(ks_bench *bench, ks_stage *stage);

/* Unloads it, unless the device is lost. An earlier fault stands. Says whether there is none. */
bool ks_stage_clear(ks_bench *bench, ks_stage *stage);

bool ks_operand_is_output(const ks_operand *operand);

/* An output that has no contents to start from. */
bool ks_operand_is_poisoned(const ks_operand *operand);

/* The key of a block that holds an operand's recipe in some way, named by `purpose`. */
ks_key ks_block_key(const char *purpose, const ks_operand *operand, const ks_recipe *recipe);

#endif
