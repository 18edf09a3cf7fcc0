/* The snapshot of every header that a job's sources include. Private to job/. */
#ifndef KS_JOB_FILE_HEADER_SNAPSHOT_H
#define KS_JOB_FILE_HEADER_SNAPSHOT_H

#include "job_file/reader.h"

/* Takes in r->pre_includes, adds an option for each, and makes those the job's options. */
bool ks_start_headers(ks_job_reader *r, ks_texts *options);

/* Reads the CUDA source at path and takes in all that it includes. */
bool ks_read_cuda_source(ks_job_reader *r, const char *path, ks_file *source);

/* Says that sources not seen here will include files, from this folder among others. */
void ks_open_folder(ks_job_reader *r, const char *folder);

/* Puts the headers and open folders into the job. */
bool ks_finish_headers(ks_job_reader *r);

#endif
