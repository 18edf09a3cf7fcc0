/* A whole sweep, on all ranks. */
#ifndef KS_SWEEP_SWEEP_H
#define KS_SWEEP_SWEEP_H

#include "sweep/crew.h"
#include "sweep/study.h"

#include <signal.h>

typedef struct {
    const char *output;
    const char *command;
    bool compile_only;
    bool overwrite;
    uint32_t retry; /* a bit for each ks_status whose rows are tried again */
    ks_search_settings search;
    uint32_t shard_index, shard_count;
    const char *cache_folder; /* or NULL */
    uint64_t cache_limit_bytes;
    double silence_s; /* after which a rank loses its work */
} ks_sweep_options;

/* Where the time went, in this run. */
typedef struct {
    bool has_file;
    bool abandon; /* some rank no longer answers, so MPI cannot be left in the usual way */
    uint64_t rows, compiled, shared, cached;
    size_t compilers, devices;
    double wall_s, compile_s, runner_s, kernel_s;
} ks_tally;

/* study and tally are rank 0's; elsewhere study is NULL. *caught is set by a signal handler. All
 * ranks get the same code in err, but only rank 0 a message. */
bool ks_sweep(ks_crew *crew, ks_study *study, const ks_sweep_options *options,
              const ks_observer *observer, const volatile sig_atomic_t *caught, ks_tally *tally,
              ks_error *err);

#endif
