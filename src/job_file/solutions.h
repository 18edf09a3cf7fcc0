/* The solutions of a job's problems. Each workload lists the ids of its own alone, so two problems
 * may use one id. Private to job_file/. */
#ifndef KS_JOB_FILE_SOLUTIONS_H
#define KS_JOB_FILE_SOLUTIONS_H

#include "job_file/candidate_set.h"

/* In place of ks_read_candidates. Leaves out the problems that have none. */
bool ks_read_solutions(ks_job_reader *r, ks_value *table);

/* Makes r->job, a copy of a served job, the job of the solution on one line. */
bool ks_index_submitted_solution(ks_job_reader *r, const ks_node *map, const char *line,
                                 size_t *workload);

/* Gives the kernel of the solution at a place, whose text has been fetched. */
bool ks_read_solution(const ks_job *job, const ks_candidate_place *at,
                      const ks_candidate_text *text, ks_arena *arena, ks_kernel *kernel,
                      ks_error *err);

#endif
