/* Right answers: from an output's `expect`, or from running the reference kernel. */
#ifndef KS_RUNNER_ANSWER_H
#define KS_RUNNER_ANSWER_H

#include "runner/stage.h"

/* Sets answers[i] for each operand i of the plan's call that has a right answer, else NULL. */
bool ks_answers_obtain(ks_bench *bench, const ks_plan *plan, ks_block **answers);

ks_element ks_element_of(ks_scalar scalar);

#endif
