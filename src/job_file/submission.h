/* One line that a client sends to a served job. docs/serve.md gives the meaning of each key. */
#ifndef KS_JOB_FILE_SUBMISSION_H
#define KS_JOB_FILE_SUBMISSION_H

#include "job/job.h"

enum { KS_MAX_SUBMISSION_BYTES = 16 << 20 };

/* What a client makes of a row that it has asked to review. */
typedef struct {
    uint64_t number;
    const char *wrong; /* the reason, or NULL */
    bool is_verified;
    double *metrics; /* for each of the job's; NaN where it gives none */
} ks_review;

typedef struct {
    enum { KS_SUBMITS_NOTHING, KS_SUBMITS_VARIANTS, KS_SUBMITS_QUESTION, KS_SUBMITS_REVIEW } kind;
    const ks_value *id; /* as it was given, or NULL */
    ks_review review;

    /* The served job as this line changes it. With candidates, it has this one alone. */
    const ks_job *job;
    const ks_value *values; /* one for each parameter; NULL for a candidate, which has a space */
    size_t workload;        /* or KS_EVERY_WORKLOAD */
    int64_t key;            /* of the candidate, or of what replaces the job's own; else -1 */
    bool compiles_only, wants_review;
    const char *outputs; /* the folder to save them in, or NULL */
    const char *where;
} ks_submission;

/* It lives in arena, and borrows job. On failure it still has the id, if the line gives one. */
bool ks_submission_read(const ks_job *job, ks_bytes line, size_t number, ks_arena *arena,
                        ks_submission *submission, ks_error *err);

#endif
