/* The variant that is being measured: it makes each launch ready, and judges it afterwards.
 *
 * One of the job's own is loaded once, and checked before and after its timed launches. A candidate
 * is distrusted. Each of its launches is checked, and finds its arrays at other addresses, with
 * other random inputs where a reference can say what is right, and its program loaded afresh. A
 * host function must first start its libraries, so it gets a call on decoy inputs after each
 * loading, and never meets the same inputs twice before the next.
 *
 * All that returns false has met a fault of the device, or a flaw. */
#ifndef KS_RUNNER_SUBJECT_H
#define KS_RUNNER_SUBJECT_H

#include "runner/sampler.h"
#include "runner/variation.h"
#include "runner/verifier.h"

typedef struct ks_subject ks_subject;

/* Lives in ask's arena, and borrows all. Its checks note their errors in row. */
ks_subject *ks_subject_create(ks_open_device *device, ks_buffer_cache *cache,
                              const ks_expectation *ask, bool is_distrusted, ks_row *row);

typedef struct {
    ks_verdict verdict; /* of the last launch that was judged */
    bool is_jobs_fault; /* the device's fault came of the arrays or the reference */
    bool has_loaded;    /* its kernels were found */
    bool is_distrusted;
    bool has_new_inputs; /* its timed launches do not all get the same */
    size_t array_bytes;  /* of one set of its arrays */
} ks_subject_state;

const ks_subject_state *ks_subject_state_of(const ks_subject *subject);

/* Unloads it, unless the device is lost. Says whether the device has no fault. The state stays. */
bool ks_subject_close(ks_subject *subject);

/* These come first: they launch it on the job's own inputs, and judge that. */
bool ks_subject_load(ks_subject *subject);
bool ks_subject_launch(ks_subject *subject, double *time_ms);
bool ks_subject_save(ks_subject *subject, ks_bytes prefix); /* see ks_bound_save */
bool ks_subject_judge(ks_subject *subject, bool audit);

/* These go round all the launches that are measured. The first may give a better first time. */
bool ks_subject_begin_timing(ks_subject *subject, double *time_ms);
bool ks_subject_end_timing(ks_subject *subject);

/* These go round one launch of a distrusted variant, or any number of another's. */
ks_bound_plan *ks_subject_ready(ks_subject *subject); /* NULL on failure */
bool ks_subject_review(ks_subject *subject, bool was_timed);
ks_sampled ks_subject_as_sampled(ks_subject *subject); /* which calls both */

/* Makes the inputs of a variation and their answers, to be had from ks_subject_answers. False
 * without a fault if the variation changes nothing. */
bool ks_subject_expect(ks_subject *subject, ks_variation variation);
ks_block *const *ks_subject_answers(const ks_subject *subject);
const ks_answer *ks_subject_own_answers(const ks_subject *subject); /* for each buffer */

/* Launches it on those, and judges that apart from its own verdict. False only for a fault. */
bool ks_subject_try(ks_subject *subject, ks_verdict *verdict);

/* Whether the answers for a variation would pass for the job's own. */
bool ks_subject_has_same_answers(ks_subject *subject, ks_variation variation, bool *has_same);

#endif
