/* Judges what a variant left in its arrays. */
#ifndef KS_RUNNER_VERIFIER_H
#define KS_RUNNER_VERIFIER_H

#include "runner/bound_plan.h"
#include "runner/expected_output.h"

typedef struct ks_verifier ks_verifier;

/* answers is what ks_expected_outputs gave for `ask`, and bound is of ask's plan. The result lives
 * in ask's arena, and borrows the rest. */
ks_verifier *ks_verifier_create(ks_open_device *device, ks_buffer_cache *cache,
                                const ks_expectation *ask, ks_block *const *answers,
                                const ks_bound_plan *bound);

/* Overwrites the outputs that have no fill with what cannot pass for right. */
bool ks_verifier_poison(const ks_verifier *verifier);

typedef struct {
    const char *flaw; /* NULL if it is right */
    bool strayed;     /* it wrote outside its arrays */
} ks_verdict;

/* Compares the outputs, and notes the errors in row. With `audit`, or once they are wrong, also
 * looks for writes that should not have happened. */
bool ks_verifier_judge(const ks_verifier *verifier, bool audit, ks_row *row, ks_verdict *verdict);

#endif
