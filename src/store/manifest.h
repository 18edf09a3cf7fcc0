/* The job, runs, ranks and finals of a results file. All fields are borrowed, and no text is NULL
 * but `where`, which files do not keep. */
#ifndef KS_STORE_MANIFEST_H
#define KS_STORE_MANIFEST_H

#include "job/job.h"
#include "variant/row.h"

typedef struct {
    const char *name, *expression;
} ks_tuned_option;

/* /job and /workloads: what the rows are about. */
typedef struct {
    const char *name, *kernel, *language, *licence;
    const char *job_path, *job_text;
    const char *reference_kernel, *reference_source; /* "" when there is none */
    bool is_function;                                /* `kernel` is a host function */
    bool reference_differs;      /* it is not one kernel that takes the job's arguments */
    const char *problem_size[3]; /* expressions; "" where not given */
    const char *const *options;  /* with a row's own, its compiler makes its PTX */
    size_t option_count;
    const ks_tuned_option *tuned_options;
    size_t tuned_option_count;
    const char *const *libraries;
    size_t library_count;
    const ks_file *headers;
    size_t header_count;
    const ks_param *params;
    size_t param_count;
    const ks_constant *constants;
    size_t constant_count;
    const ks_workload *workloads; /* without their `values` */
    size_t workload_count;
    const ks_metric *metrics;
    size_t metric_count;
    const ks_objective *objectives;
    size_t objective_count;
    ks_timing timing;
    const ks_facet *facets; /* the identity hash is made of these */
    size_t facet_count;
} ks_manifest;

/* The result borrows from job and arena. */
ks_manifest ks_manifest_of_job(const ks_job *job, ks_arena *arena);

ks_hex ks_manifest_identity(const ks_manifest *manifest);

bool ks_manifest_check_names(const ks_manifest *self, ks_error *err); /* that none is given twice */

/* Whether rows of the two mean the same. If not, err (KS_BAD_INPUT) lists what differs. */
bool ks_manifest_agrees(const ks_manifest *old, const ks_manifest *fresh, ks_error *err);

/* The manifest for the rows of two that agree: `fresh`, but with old's parameters and workloads
 * first, and with the imported metrics that only old has. It borrows from all. Only candidates can
 * bring parameters or take them away, and a row has NaN for each that it lacks. */
ks_manifest ks_manifest_join(const ks_manifest *old, const ks_manifest *fresh, ks_arena *arena);

/* For each parameter, workload and metric of one manifest, its index in another, or -1. */
typedef struct {
    const int32_t *params, *workloads, *metrics;
    ks_value *row_params; /* room for one row of the other */
    double *row_metrics;
    size_t param_count, metric_count;
} ks_renumbering;

ks_renumbering ks_manifest_renumber(const ks_manifest *from, const ks_manifest *to,
                                    ks_arena *arena);

/* Puts a row into the numbering of the other manifest, which must have its workload and its
 * parameters. Its parameters and metrics are good until the next call. */
void ks_renumber_row(const ks_renumbering *order, ks_row *row);

/* The values of a row from before the last of `count` parameters were added, with NaN for those. */
const ks_value *ks_pad_params(const ks_value *params, size_t had, size_t count, ks_arena *arena);

#define KS_SERVED_STRATEGY "served"

/* /runs: one launch of ksweep. */
typedef struct {
    const char *command, *strategy;
    const char *ksweep_version, *nvrtc_version, *mpi_version, *slurm_job, *host;
    int64_t ranks, seed, shard_index, shard_count;
    double start_s, end_s; /* since 1970; the store keeps end_s up to date */
    const char *triton_version, *nvcc_version;
    const char *arch, *compiler; /* that it asked for, or "" */
} ks_run_info;

/* /ranks: how one rank spent one run. */
typedef struct {
    int32_t run, rank, device; /* device is -1 for a rank that only compiled */
    const char *host;
    int64_t compilers, programs, variants;
    double wall_s;
    double compile_s; /* summed over its compilers */
    double runner_s;  /* its device was loading, checking or timing */
    double kernel_s;  /* its device was in the job's kernels */
} ks_rank_info;

/* /finals: a leading variant, measured again in turns with the others of its workload and model. */
typedef struct {
    int32_t workload, device;
    const ks_value *params;
    int64_t row;                               /* a guess, until the store fills it in */
    uint8_t winner, tied;                      /* the winner is tied too */
    double time_ms, time_low_ms, time_high_ms; /* median of the rounds, with its 95% interval */
    double score, score_low, score_high;       /* the same for the first objective */
    const double *rounds_ms;
    size_t round_count;
} ks_final;

#endif
