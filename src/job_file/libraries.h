/* The libraries that a job's host functions are linked with. Private to job_file/. */
#ifndef KS_JOB_FILE_LIBRARIES_H
#define KS_JOB_FILE_LIBRARIES_H

#include "job_file/reader.h"

/* Reads the key `libraries`, and then the list `more`, from the -l options. Each becomes a name for
 * nvcc to find, or an absolute path. `folders`, from the -L options, are searched first. */
bool ks_read_libraries(ks_job_reader *r, const ks_node *more, ks_texts folders);

#endif
