/* Reads a job file, and all that it names, into a job. */
#ifndef KS_JOB_FILE_LOAD_H
#define KS_JOB_FILE_LOAD_H

#include "job/job.h"

typedef struct {
    const char *const *sets; /* NAME=VALUE, from --set */
    size_t set_count;
    bool space_only;         /* read only constants, workloads, parameters and restrictions */
    int64_t multiprocessors; /* what that name stands for in expressions; 0 when it is not known */
    bool skips_sources;      /* open no source or header: each source's text is then "" */
    bool skips_arrays;       /* open no array file: the job can then be compiled, but not run */
    uint32_t samples;        /* in place of timing.samples, unless 0 */
    bool is_served;          /* see ks_job */
    const char *folder;      /* where its paths start; NULL for the job file's */
    const char *stored_text; /* in place of the file's: see stored_job.h */
} ks_job_options;

/* Reads YAML, JSON or T1. On failure returns NULL, with the file, line, cause and cure in err. */
ks_job *ks_job_load(const char *path, const ks_job_options *options, ks_error *err);
void ks_job_destroy(ks_job *job); /* accepts NULL */

#endif
