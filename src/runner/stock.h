/* The arrays that stay on the device from one variant to the next.
 *
 * A kernel can write anywhere in its process, so nothing here is trusted after one has run. Every
 * block lies between two guard zones, and has checksums of them and, unless kernels are meant to
 * write it, of its contents. A block that fails them is thrown away, and made again when needed. */
#ifndef KS_RUNNER_STOCK_H
#define KS_RUNNER_STOCK_H

#include "runner/bench.h"

typedef struct ks_stock ks_stock;

/* What is known about a block that holds a right answer. */
typedef struct {
    ks_scalar scalar;
    uint64_t count, written; /* with fewer written, a byte for each element follows: 1 to skip it */
    double scale, norm, reference_ms;
} ks_answer;

typedef struct {
    ks_address address;
    size_t bytes;
    ks_answer answer;
} ks_block;

typedef enum {
    KS_BLOCK_INPUT,  /* kernels read it */
    KS_BLOCK_OUTPUT, /* kernels write it */
    KS_BLOCK_HIDDEN, /* kernels are not given it */
} ks_block_use;

ks_stock *ks_stock_create(void); /* it lasts as long as the process, like the device */

/* Blocks that were found or made since the last call stay put. Others may make way. */
void ks_stock_begin_plan(ks_stock *stock);

/* Sets *block to NULL when there is no sound one. */
bool ks_stock_find(ks_bench *bench, ks_key key, ks_block **block);

/* With NULL contents the block holds zeros. name is the argument's. */
bool ks_stock_make(ks_bench *bench, ks_key key, const char *name, ks_block_use use, size_t bytes,
                   const void *contents, ks_block **block);

/* Call before a job's kernel runs. */
void ks_stock_expose(ks_stock *stock);

typedef enum { KS_INTACT, KS_INPUT_CHANGED, KS_STRAY_WRITE } ks_damage;

/* Checks this plan's blocks, and makes the comparisons in the same pass. `what` then says what the
 * kernel did, as in "wrote past the end of 'c'". */
bool ks_stock_audit(ks_bench *bench, const ks_comparison *comparisons, size_t comparison_count,
                    ks_difference *differences, ks_damage *damage, const char **what);

#endif
