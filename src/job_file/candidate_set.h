/* A job's candidates, and the first look at them. Private to job_file/. */
#ifndef KS_JOB_FILE_CANDIDATE_SET_H
#define KS_JOB_FILE_CANDIDATE_SET_H

#include "job_file/candidate_files.h"
#include "job_file/reader.h"

#define KS_SUBMISSIONS_NAME "stdin"
enum { KS_SPARE_PARAMS = 32 }; /* that one submitted candidate may have */

struct ks_candidates {
    const char *path, *folder;       /* they are the same for a folder of candidates */
    bool is_corpus;                  /* see corpus.h */
    const struct ks_file_tree *tree; /* of a corpus that is a folder */
    ks_texts param_names;            /* of all the candidates, each once; their slots follow `id` */
    bool mentions_count;             /* of multiprocessors */
    ks_texts workload_names;         /* those that candidates name, if every one of them does */

    /* These are filled in once the job's constants are known. */
    ks_scope scope; /* the constants */
    const ks_candidate_place *places;
    const size_t *firsts; /* where each workload has ids of its own: the place of its first */
    const struct ks_own_settings *own;
    size_t own_count;
    size_t fault_count; /* among the places */
    const char *line;   /* of the one candidate, if it was submitted */
};

/* Makes r->job, a copy of a served job, the job of the candidate on one line. */
bool ks_index_submitted(ks_job_reader *r, const ks_node *map, const char *line);

/* Sets r->job->candidates. The job's slots depend on what candidates name, so this looks through
 * them before any expression is read. It leaves their mistakes for ks_read_candidates. */
bool ks_survey_candidates(ks_job_reader *r);

#endif
