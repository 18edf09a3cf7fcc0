/* A line or file that is no usable candidate stays in its set, as one variant that fails with the
 * reason. Private to job_file/. */
#ifndef KS_JOB_FILE_CANDIDATE_FAULTS_H
#define KS_JOB_FILE_CANDIDATE_FAULTS_H

#include "job_file/candidate_files.h"
#include "job_file/reader.h"

typedef struct ks_candidate_fault {
    const char *reason;        /* starts with its place */
    const char *meta;          /* what could be read of it: a JSON object, or "" */
    const char *id, *workload; /* that it names, or NULL */
} ks_candidate_fault;

/* Makes the fault that r->err describes, in r->arena. `line` is as a visitor gets it. */
ks_candidate_fault *ks_candidate_fault_of(ks_job_reader *r, const ks_candidate_place *at,
                                          const char *line);

bool ks_is_candidate_id(const char *text);
enum { KS_LONGEST_ID = 1024 };

/* The id for the row of a place with a fault. Attempt 0 is its own id if it has one, so that the
 * mended candidate replaces that row. Later attempts, for when that is taken, name its place. */
const char *ks_id_for_fault(const ks_candidate_place *at, size_t attempt, ks_arena *arena);

/* Warns of the faults among a set's places. Fails if nothing else is there. */
bool ks_tell_faults(ks_job_reader *r, const ks_candidate_place *places, size_t count);

#endif
