/* The arrays that stay on the device from one variant to the next.
 *
 * A kernel can write anywhere in its process, so nothing here is trusted after one has run. Every
 * block lies between two guard zones, and has checksums of them and, unless kernels are meant to
 * write it, of its contents. A block that fails them is thrown away, and made again when needed. */
#ifndef KS_RUNNER_BUFFER_CACHE_H
#define KS_RUNNER_BUFFER_CACHE_H

#include "job/element_type.h"
#include "runner/open_device.h"

typedef struct ks_buffer_cache ks_buffer_cache;

/* What is known about a block that holds a right answer. */
typedef struct {
    ks_scalar scalar;
    uint64_t count, written; /* with fewer written, a byte for each element follows: 1 to skip it */
    double scale, norm, reference_ms;
    uint64_t not_finite;
    bool is_constant;
    long double sum; /* of an output that is compared by it */
} ks_answer;

typedef struct {
    ks_address address;
    size_t bytes;
    ks_answer answer;
} ks_block;

typedef enum {
    KS_BLOCK_INPUT,       /* kernels read it */
    KS_BLOCK_OUTPUT,      /* kernels write it */
    KS_BLOCK_HIDDEN,      /* kernels are not given it */
    KS_BLOCK_ON_HOST = 8, /* added to one of those */
} ks_block_use;

/* Borrows device, which has this much memory, or 0 if that is not known. */
ks_buffer_cache *ks_buffer_cache_create(ks_open_device *device, size_t memory_bytes);

/* For one launch under a tool: its blocks have no guard zones, which would hide an overrun, and no
 * checksums, which take a kernel. It cannot be audited. */
ks_buffer_cache *ks_buffer_cache_create_bare(ks_open_device *device);

void ks_buffer_cache_destroy(ks_buffer_cache *cache); /* its blocks go with the device */

/* What idle blocks may take in all. */
size_t ks_buffer_cache_room_bytes(const ks_buffer_cache *cache);

/* Blocks that were found or made since the last call stay put. Others may make way. */
void ks_buffer_cache_begin_plan(ks_buffer_cache *cache);

/* Sets *block to NULL when there is no sound one. */
bool ks_buffer_cache_find(ks_buffer_cache *cache, ks_key key, ks_block **block);

/* With NULL contents the block holds zeros. name is the argument's. */
bool ks_buffer_cache_make(ks_buffer_cache *cache, ks_key key, const char *name, ks_block_use use,
                          size_t bytes, const void *contents, ks_block **block);

/* Call before a job's kernel runs. */
void ks_buffer_cache_expose(ks_buffer_cache *cache);

typedef enum { KS_INTACT, KS_INPUT_CHANGED, KS_STRAY_WRITE } ks_damage;

/* Checks this plan's blocks, and makes the comparisons in the same pass. `what` then says what the
 * kernel did, as in "wrote past the end of 'c'", until the next plan begins. */
bool ks_buffer_cache_audit(ks_buffer_cache *cache, const ks_comparison *comparisons,
                           size_t comparison_count, ks_difference *differences, ks_damage *damage,
                           const char **what);

/* Whether any audit so far has found an input of this name changed. */
bool ks_buffer_cache_saw_written(const ks_buffer_cache *cache, const char *name);

#endif
