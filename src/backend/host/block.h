/* Runs one block of CUDA threads on the calling thread. One runs at a time in a process. */
#ifndef KS_BACKEND_HOST_BLOCK_H
#define KS_BACKEND_HOST_BLOCK_H

#include "backend/host/embed/host/abi.h"
#include "base/buffer.h"

typedef struct ks_block ks_block; /* the threads' stacks, kept from launch to launch */

/* Why a block is not running. With any but the first two it is paused. */
typedef enum {
    KS_BLOCK_ENDED,
    KS_BLOCK_STOPPED, /* see ks_block_outcome */
    KS_BLOCK_YIELDED,
    KS_BLOCK_AT_CLUSTER,
    KS_BLOCK_AT_GRID,
} ks_block_state;

ks_block *ks_block_create(void);
void ks_block_destroy(ks_block *block); /* accepts NULL */

/* Fills in the services that concern one block. */
void ks_block_serve(ks_host_services *services);

/* Readies it for the blocks of a launch that is within the device's limits. If they may pause, they
 * do so whenever they wait for another. */
void ks_block_begin(ks_block *block, const ks_host_launch *launch, bool may_pause, char *message);

/* The caller sets the block's index, and looks after its shared memory. */
ks_block_state ks_block_start(ks_block *block);
ks_block_state ks_block_resume(ks_block *block, ks_buf *threads);

/* Keeps a paused block's threads, so that another block can have their stacks. */
void ks_block_save(ks_block *block, ks_buf *threads);

ks_host_outcome ks_block_outcome(const ks_block *block);

#endif
