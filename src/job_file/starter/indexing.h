/* What a kernel's index arithmetic says of its launch and its parameters, for a source that does
 * not launch it. */
#ifndef KS_JOB_FILE_STARTER_INDEXING_H
#define KS_JOB_FILE_STARTER_INDEXING_H

#include "job_file/starter/knobs.h"

/* The `THREADS * TILE` of `blockIdx.x * THREADS * TILE + threadIdx.x`. */
typedef struct {
    const char *product; /* of the knobs alone; NULL if there are none, or blockDim is a factor */
    bool is_block;       /* it is one knob, and the thread's index is added to it */
} ks_block_stride;

ks_block_stride ks_read_block_stride(const ks_declaration *kernel, const ks_knobs *knobs, int axis,
                                     ks_arena *arena);

/* How many axes of its block the code tells apart; at most `grid_axes`. */
int ks_count_block_axes(ks_reach reach, int grid_axes);

/* Sets stays_small in the knobs that divide others and are never divided, as TN in `BN / TN`: such
 * a quotient cannot grow while both do. False if there are none. */
bool ks_mark_divisors(ks_reach reach, ks_knobs *knobs);

#endif
