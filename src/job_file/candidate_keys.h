/* Reads the keys of one candidate. Private to job_file/. */
#ifndef KS_JOB_FILE_CANDIDATE_KEYS_H
#define KS_JOB_FILE_CANDIDATE_KEYS_H

#include "job_file/candidate_set.h"
#include "job_file/candidate_settings.h"

/* Gives KS_EVERY_WORKLOAD for a NULL node. */
bool ks_read_workload_name(ks_job_reader *r, const ks_node *node, size_t *workload);

/* Reads a `ksweep` object into r->arena, but for what it runs. */
bool ks_read_own_settings(ks_job_reader *r, const ks_node *map, ks_own_settings *own);
bool ks_own_settings_matter(const ks_own_settings *own);

/* Returns the job as the candidate sees it, or NULL on failure. own may be NULL. */
const ks_job *ks_read_candidate_call(const ks_job *job, const ks_own_settings *own,
                                     const ks_node *map, const char *file, const char *source,
                                     ks_arena *arena, ks_kernel *kernel, ks_error *err);

#endif
