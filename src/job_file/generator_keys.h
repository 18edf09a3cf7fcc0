/* The steps of loading a job that read its `generator` key. Private to job_file/. */
#ifndef KS_JOB_FILE_GENERATOR_KEYS_H
#define KS_JOB_FILE_GENERATOR_KEYS_H

#include "job_file/reader.h"

/* Sets the job's generator, and an empty set of candidates, if it has the key and is not served. */
bool ks_read_generator(ks_job_reader *r);

/* In place of ks_read_candidates. */
bool ks_read_generated_ids(ks_job_reader *r, ks_value *table);

/* Takes the file, and the modules that it imports, in among the headers. */
bool ks_take_generator(ks_job_reader *r);

#endif
