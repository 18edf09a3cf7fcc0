/* A line or file that is no usable candidate stays in its set, as one variant that fails with the
 * reason. Private to job_file/.
 *
 * The job's slots and workloads follow from what its candidates name, and some faults show only
 * beside the whole job. So a job that has any is read again, knowing them from the start. */
#ifndef KS_JOB_FILE_CANDIDATE_FAULTS_H
#define KS_JOB_FILE_CANDIDATE_FAULTS_H

#include "base/map.h"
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
const ks_candidate_fault *ks_known_fault(const ks_known_faults *known, /* which may be NULL */
                                         const ks_candidate_place *at);
void ks_known_faults_free(ks_known_faults *known);

#endif
