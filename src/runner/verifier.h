/* Judges what a variant left in its arrays. */
#ifndef KS_RUNNER_VERIFIER_H
#define KS_RUNNER_VERIFIER_H

#include "runner/bound_plan.h"
#include "runner/expected_output.h"

typedef struct ks_verifier ks_verifier;

typedef struct {
    ks_address found, start; /* as ks_bound_address and ks_bound_start give them */
} ks_output_place;

/* answers is what ks_expected_outputs gave for `ask`. It, places and own_answers have an item for
 * each buffer; the last and change are for tolerance.h. Without a cache nothing is audited. The
 * result lives in ask's arena, and borrows the rest. */
ks_verifier *ks_verifier_create(ks_open_device *device, ks_buffer_cache *cache,
                                const ks_expectation *ask, ks_block *const *answers,
                                const ks_output_place *places, const ks_answer *own_answers,
                                ks_change change);

/* Overwrites the outputs that have no fill with what cannot pass for right. */
bool ks_verifier_poison(const ks_verifier *verifier);

typedef struct {
    const char *flaw;       /* NULL if it is right */
    bool strayed;           /* it wrote outside its arrays */
    double wrong_share;     /* of the compared elements; 1 for a write that should not have been */
    double coverage;        /* 0 if nothing was compared */
    const char *uncompared; /* the output that lowers it most, or NULL */
    double max_abs_error, relative_error, reference_ms; /* NaN if nothing was compared */
} ks_verdict;

/* Compares the outputs. With `audit`, or once they are wrong, also looks for writes that should not
 * have happened. */
bool ks_verifier_judge(const ks_verifier *verifier, bool audit, ks_verdict *verdict);

/* Whether the answers for other inputs would pass for its own, in every output. */
bool ks_verifier_would_pass(const ks_verifier *verifier, ks_block *const *others, bool *passes);

#endif
