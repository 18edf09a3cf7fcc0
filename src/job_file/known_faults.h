/* A job's slots and workloads follow from what its candidates name, and some of their faults show
 * only beside the whole job. So a job with such candidates is read again, knowing from the start
 * which they are. Private to job_file/. */
#ifndef KS_JOB_FILE_KNOWN_FAULTS_H
#define KS_JOB_FILE_KNOWN_FAULTS_H

#include "base/map.h"
#include "job_file/candidate_files.h"

typedef struct {
    const char *reason, *workload;
} ks_known_fault;

/* What earlier readings of a job found. Starts as {0}. */
typedef struct ks_known_faults {
    ks_map faults;
    size_t readings;    /* before this one */
    bool needs_another; /* since this one has found more */
    ks_arena arena;
} ks_known_faults;

/* Keeps a copy of the reason and of the workload, which is one of the job's or NULL. */
void ks_known_faults_add(ks_known_faults *known, const ks_candidate_place *at, const char *reason,
                         const char *workload);
const ks_known_fault *ks_known_faults_find(const ks_known_faults *known, /* which may be NULL */
                                           const ks_candidate_place *at);
void ks_known_faults_free(ks_known_faults *known);

#endif
