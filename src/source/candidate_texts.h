/* Gives the variants of a job's candidates their texts. A candidate with parameters has many, so
 * its text is kept, as far as there is room. */
#ifndef KS_SOURCE_CANDIDATE_TEXTS_H
#define KS_SOURCE_CANDIDATE_TEXTS_H

#include "source/variant.h"

typedef struct ks_candidate_texts ks_candidate_texts;

/* Borrows job. With `keeps` false it holds nothing, and the variants do not borrow from it. */
ks_candidate_texts *ks_candidate_texts_create(const ks_job *job, ks_library library, bool keeps);
void ks_candidate_texts_destroy(ks_candidate_texts *texts); /* accepts NULL */

/* Sets the job, the text, the metadata and the key of a variant that has its point. */
bool ks_candidate_texts_find(ks_candidate_texts *texts, ks_variant *variant, ks_arena *arena,
                             ks_error *err);

#endif
