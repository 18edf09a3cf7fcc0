/* A rank's compiler children. They start when first needed, and are replaced when they die. A
 * crash, a timeout or exhausted memory comes back as an artifact like any other.
 *
 * When the rank runs short of memory or of processes, fewer of them work for a while, and what was
 * cut short for that is compiled again. */
#ifndef KS_COMPILER_POOL_H
#define KS_COMPILER_POOL_H

#include "variant/program.h"

#include <poll.h>

typedef struct ks_pool ks_pool;

ks_pool *ks_pool_create(size_t size);
void ks_pool_destroy(ks_pool *pool); /* kills what is compiling; accepts NULL */

/* Keeps this process and all that it starts within so much memory, by ending compilers. 0 is no
 * limit. Call it once. */
void ks_pool_limit_memory(ks_pool *pool, double limit_mb);

/* Starts the first child, which finds out whether it can compile for these. The toolchain is a
 * language's name, or what ks_job_toolchain gives. */
void ks_pool_introduce(ks_pool *pool, const char *toolchain, const char *backend,
                       const ks_timing *limits);

/* Waits for its answer: the compilers' versions, a line each, NVRTC's first. */
bool ks_pool_identity(ks_pool *pool, ks_buf *identity, ks_error *err);

/* Takes an encoded program, which waits its turn if all children are busy. */
void ks_pool_submit(ks_pool *pool, uint64_t ticket, ks_bytes program);

typedef struct {
    uint64_t ticket;
    ks_bytes artifact; /* encoded; good until the next call */
    double busy_s;
} ks_pool_result;

typedef enum { KS_POOL_QUIET, KS_POOL_RESULT, KS_POOL_FAILED } ks_pool_news;

/* Never blocks. It fails only when not even one child has what it needs to start its tools. */
ks_pool_news ks_pool_next(ks_pool *pool, ks_pool_result *result, ks_error *err);

/* Waits for the next result, of which one must be due. False if the pool has failed. */
bool ks_pool_await(ks_pool *pool, ks_pool_result *result, ks_error *err);

/* Fills in up to `size` descriptors to poll, and one more under a memory limit. Returns how many.
 */
size_t ks_pool_pollfds(const ks_pool *pool, struct pollfd *fds);

#endif
