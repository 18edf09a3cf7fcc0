/* A job's candidates, and the first look at them. Private to job_file/. */
#ifndef KS_JOB_FILE_CANDIDATE_SET_H
#define KS_JOB_FILE_CANDIDATE_SET_H

#include "job_file/candidate_files.h"
#include "job_file/reader.h"

struct ks_candidates {
    const char *path, *folder; /* they are the same for a folder of candidates */
    ks_texts param_names;      /* of all the candidates, each once; their slots follow `id` */
    bool mentions_count;       /* of multiprocessors */
    ks_texts workload_names;   /* those that candidates name, if every one of them does */

    /* These are filled in once the job's constants are known. */
    ks_scope scope; /* the constants */
    const ks_candidate_place *places;
    const struct ks_own_settings *own;
    size_t own_count;
};

/* Sets r->job->candidates. The job's slots depend on what candidates name, so this looks through
 * them before any expression is read. It leaves their mistakes for ks_read_candidates. */
bool ks_survey_candidates(ks_job_reader *r);

/* A candidate's `ksweep` object, or NULL. Any other kind of value there is metadata. */
const ks_node *ks_own_keys(const ks_node *candidate);

#endif
