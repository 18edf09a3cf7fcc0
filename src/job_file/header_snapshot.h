/* The snapshot of every header that a job's sources include. Private to job_file/. */
#ifndef KS_JOB_FILE_HEADER_SNAPSHOT_H
#define KS_JOB_FILE_HEADER_SNAPSHOT_H

#include "job_file/reader.h"

/* Starts r->headers. Borrows the folders. */
void ks_start_headers(ks_job_reader *r, const char *const *include_dirs, size_t count);

/* Takes in a header as if the job file included it, and gives the name that NVRTC will know. */
bool ks_pre_include(ks_job_reader *r, const char *spelt, const char **name);

/* Reads the CUDA source at path and takes in all that it includes. */
bool ks_read_cuda_source(ks_job_reader *r, const char *path, ks_file *source);

/* For Python's modules, which are kept among the headers. A module's texts must outlive the job. */
const char *ks_include_dir(const ks_job_reader *r, size_t index); /* NULL after the last */
bool ks_has_header(const ks_job_reader *r, const char *name);
bool ks_add_module(ks_job_reader *r, ks_file module);

/* Says that sources not seen here will include files, from this folder among others. */
void ks_open_folder(ks_job_reader *r, const char *folder);

/* Puts the headers and open folders into the job. */
bool ks_finish_headers(ks_job_reader *r);

#endif
