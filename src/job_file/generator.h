/* What a job's generator is asked, and the reading of what it writes. docs/generators.md has the
 * contract. */
#ifndef KS_JOB_FILE_GENERATOR_H
#define KS_JOB_FILE_GENERATOR_H

#include "job_file/candidates.h"

/* Adds the JSON that asks for one variant. It is the same on every machine and for every GPU. */
void ks_generator_request(const ks_job *job, size_t workload, uint32_t id, ks_buf *out);

/* Reads the JSON object that it answered with into arena. The candidate borrows job. */
bool ks_generated_read(const ks_job *job, const char *line, ks_arena *arena,
                       ks_candidate *candidate, ks_error *err);

#endif
