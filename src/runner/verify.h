/* Judges what a variant left in its arrays. */
#ifndef KS_RUNNER_VERIFY_H
#define KS_RUNNER_VERIFY_H

#include "runner/stage.h"

typedef struct ks_verifier ks_verifier;

/* answers is from ks_answers_obtain. The result lives in the bench's arena. */
ks_verifier *ks_verifier_create(ks_bench *bench, const ks_plan *plan, const ks_stage *stage,
                                ks_block *const *answers);

/* Overwrites the outputs that have no fill with what cannot pass for right. */
bool ks_verifier_poison(ks_bench *bench, const ks_verifier *verifier);

typedef struct {
    const char *flaw; /* NULL if it is right */
    bool strayed;     /* it wrote outside its arrays */
} ks_verdict;

/* Compares the outputs, and notes the errors in row. With `audit`, or once they are wrong, also
 * looks for writes that should not have happened. */
bool ks_verifier_judge(ks_bench *bench, const ks_verifier *verifier, bool audit, ks_row *row,
                       ks_verdict *verdict);

#endif
