/* Jobs of PyTorch problems. Each problem becomes a workload, and its solutions are that workload's
 * candidates. Private to job_file/. */
#ifndef KS_JOB_FILE_PROBLEMS_H
#define KS_JOB_FILE_PROBLEMS_H

#include "job_file/candidate_set.h"

enum { KS_MAX_PROBLEMS = 1 << 16 };

/* If the job names problems, gives r->root their `workloads`, and the job its defaults. */
bool ks_read_problems(ks_job_reader *r);

/* The first of some keys, such as "id name", that a line gives; or NULL. */
const ks_node *ks_node_first_of(const ks_node *map, const char *keys, ks_arena *arena);

#endif
