/* Walks the code that every compile of a kernel must meet: its sources and the headers that they
 * include, less all that is under an #if. What holds there holds for every variant. */
#ifndef KS_LANGUAGE_CUDA_PLAIN_CODE_H
#define KS_LANGUAGE_CUDA_PLAIN_CODE_H

#include "cxx/scanner.h"
#include "job/job.h"

typedef struct {
    const char *file;
    ks_token token, previous;
    bool follows_gap;   /* an #if was skipped just before it */
    const char *header; /* in place of a token: an included file that the job does not hold */
} ks_plain_item;

/* Stops, and is true, as soon as `finds` is. */
bool ks_plain_code_find(const ks_job *job, const ks_kernel *kernel,
                        bool (*finds)(void *context, const ks_plain_item *item), void *context);

/* From a token of a directive, to the first token after that directive. */
void ks_skip_directive(ks_token *token);

#endif
