/* Gets the ranks ready: their cores, their compilers and their devices. All ranks call `begin` and
 * `finish` together, and get the same verdict. */
#ifndef KS_CLUSTER_RANK_SETUP_H
#define KS_CLUSTER_RANK_SETUP_H

#include "base/observer.h"
#include "cluster/members.h"
#include "compiler/pool.h"
#include "runner/runner.h"

typedef struct ks_rank_setup ks_rank_setup;

typedef struct {
    const ks_backend *backend; /* NULL for the first that any rank has a device of */
    bool compile_only;         /* no rank takes a device */
    bool device_optional;      /* it is no error if no rank has one */
    int64_t compilers;         /* for each rank; 0 for what its cores and memory allow */
    const char *arch;          /* NULL for each GPU's own */
} ks_rank_options;

/* Takes this rank's cores, and starts looking for devices. Borrows world. */
ks_rank_setup *ks_rank_setup_begin(ks_world *world, const ks_rank_options *options);

/* Binds ranks to devices ahead of `finish`, for a job that cannot be read without knowing them. */
bool ks_rank_setup_find_devices(ks_rank_setup *setup, const ks_observer *observer, ks_error *err);

/* On rank 0, before `finish`: takes the place of the options' architecture. */
void ks_rank_setup_set_arch(ks_rank_setup *setup, const char *arch);

/* Starts the compilers, and binds ranks to devices. Only rank 0's language and timing are read;
 * the language "" is the default one. */
bool ks_rank_setup_finish(ks_rank_setup *setup, const char *language, ks_timing timing,
                          const ks_observer *observer, ks_error *err);

/* Good until the setup is destroyed, even if it failed. */
const ks_cluster *ks_rank_setup_cluster(const ks_rank_setup *setup);

typedef struct {
    ks_pool *pool;
    ks_runner *runner; /* NULL on a rank that only compiles */
} ks_children;

/* Hands this rank's children to the caller, who must then end them. */
ks_children ks_rank_setup_take_children(ks_rank_setup *setup);

void ks_rank_setup_destroy(ks_rank_setup *setup); /* accepts NULL */

#endif
