/* What the numbers of an output are like, worked out on the host. */
#ifndef KS_RUNNER_ANSWER_FACTS_H
#define KS_RUNNER_ANSWER_FACTS_H

#include "job/array_file.h"
#include "runner/buffer_cache.h"

ks_element ks_element_of(ks_scalar scalar);

/* skip is NULL, or has a byte for each element: 1 to leave it out. */
ks_answer ks_answer_of(const ks_array *array, const uint8_t *skip);
long double ks_sum_of(const ks_array *array, const uint8_t *skip);

#endif
