/* What is stored with a candidate's rows. Private to job_file/. */
#ifndef KS_JOB_FILE_CANDIDATE_META_H
#define KS_JOB_FILE_CANDIDATE_META_H

#include "job_file/candidate_set.h"

/* Where a line of a corpus may have its text: in the first of these that is one. Ends with NULL. */
extern const char *const ks_corpus_text_keys[];

/* The keys of its JSON that ksweep does not read, and any licence that its source states, as a JSON
 * object; or "" if it has none. */
const char *ks_candidate_meta(const ks_job *job, const char *text, const char *source,
                              ks_arena *arena);

#endif
