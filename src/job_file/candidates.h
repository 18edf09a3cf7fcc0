/* Kernels from outside: a JSON Lines file or a folder. Loading the job checks each one and keeps
 * only its id, its place and its own space, so a large set takes little memory. */
#ifndef KS_JOB_FILE_CANDIDATES_H
#define KS_JOB_FILE_CANDIDATES_H

#include "job_file/candidate_settings.h"

typedef struct {
    ks_kernel kernel;
    const ks_job *job; /* as it sees it: the job itself, unless it has settings of its own */
    const char *meta;  /* a JSON object, or "" */
    ks_key key;        /* of its source, its steps and the names of its parameters */
} ks_candidate;

/* The index of the candidate whose id is value number `id` of a workload's first parameter. */
size_t ks_candidate_index(const ks_job *job, size_t workload, uint32_t id);

/* Reads a candidate into arena. Fails if it cannot be used, or has changed since the job was
 * loaded; even then it sets `meta`. */
bool ks_candidate_read(const ks_job *job, size_t index, ks_arena *arena, ks_candidate *candidate,
                       ks_error *err);

/* Its candidates are whole sources, which name no kernel and can only be compiled. */
bool ks_job_is_corpus(const ks_job *job);

/* How many of the set cannot be used. Each has one variant, and the job's warnings name them. */
size_t ks_unusable_candidates(const ks_job *job);

/* Those of the candidates that have any, in the order of the ids. None if the job has no set. */
const ks_own_settings *ks_all_own_settings(const ks_job *job, size_t *count);
const ks_own_settings *ks_own_settings_of(const ks_job *job, size_t index); /* or NULL */

/* Refuses what is wrong with a candidate's settings, and shows only beside the whole job. */
bool ks_candidate_check(const ks_candidate *candidate, ks_error *err);

#endif
