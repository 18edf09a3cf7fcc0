/* Kernels from outside: a JSON Lines file or a folder. Loading the job checks each one and keeps
 * only its id and its place, so a large set takes little memory. */
#ifndef KS_JOB_FILE_CANDIDATES_H
#define KS_JOB_FILE_CANDIDATES_H

#include "job/job.h"

typedef struct {
    ks_kernel kernel;
    const char *meta; /* a JSON object, or "" */
    ks_key key;       /* of its source, name and launch */
} ks_candidate;

/* Reads the candidate whose id is value number `index` of the job's only parameter, into arena.
 * Fails if it has changed since the job was loaded. */
bool ks_candidate_read(const ks_job *job, size_t index, ks_arena *arena, ks_candidate *candidate,
                       ks_error *err);

#endif
