/* What a job says about the GPU that it is for: its architecture, and its use of `multiprocessors`.
 * That name is a constant of each job that mentions it and gives it no meaning of its own. */
#ifndef KS_JOB_FILE_TARGET_H
#define KS_JOB_FILE_TARGET_H

#include "job/job.h"

#define KS_MULTIPROCESSORS "multiprocessors"
#define KS_PER_GPU                                                                                 \
    "per GPU: " /* goes before the expression of a constant that has no one value                  \
                 */

/* As ks_job_options.multiprocessors: a job that needs the count is not loaded, and the error is
 * KS_FAILED. With 0, such a job gets the usual count for its `arch`. */
enum { KS_COUNT_TO_COME = -1 };

typedef struct ks_job_target {
    const char *arch_where;  /* "file:line" of job->arch */
    int64_t multiprocessors; /* 0 if the job does not use the name, defines it, or has it set */
    bool *follows_count;     /* for each constant: in some workload, it depends on that */
    /* For each workload, its constants with an expression in place of each such value. */
    const ks_value **portable_constants;
    const char *shapes_space; /* "file:line" of a value list or restriction that depends on it */
} ks_job_target;

/* The count of the architecture's best-known GPU, such as 132 for "sm_90". arch may be NULL. */
int64_t ks_usual_multiprocessors(const char *arch);

/* "file:line" of something that all rows share, and that depends on the count: the space, a metric
 * or an objective. NULL if there is none, so that each model of GPU can have its own count. */
const char *ks_where_count_is_shared(const ks_job *job);

/* For the readers of a job: whether an expression under a node, which may be NULL, has the name. */
struct ks_node;
bool ks_mentions_count(const struct ks_node *node);

/* They call this with each expression that decides which variants there are. */
void ks_note_space_rule(const ks_job *job, const ks_expr *expr, const char *where);

#endif
