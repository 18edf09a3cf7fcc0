/* Reads parameters and restrictions, a job's or a candidate's. Private to job_file/. */
#ifndef KS_JOB_FILE_PARAM_VALUES_H
#define KS_JOB_FILE_PARAM_VALUES_H

#include "job_file/reader.h"

enum { KS_MAX_VALUE_BYTES = 512 << 20 }; /* that a job may hold, with all its values */

/* Refuses what no parameter or constant can be called. */
bool ks_check_slot_name(ks_job_reader *r, const ks_node *key, const char *what);

/* Reads item `index` of a `params` map, and gives a list for each of `count` workloads. */
bool ks_read_param(ks_job_reader *r, const ks_node *map, size_t index, size_t first_workload,
                   size_t count, ks_param *param, ks_value *lists);

bool ks_read_restrictions(ks_job_reader *r, const ks_node *list, ks_scope scope,
                          const ks_rule **rules, size_t *count);

#endif
