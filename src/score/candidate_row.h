/* What a stored row says about the candidate or the solution that it came from. */
#ifndef KS_SCORE_CANDIDATE_ROW_H
#define KS_SCORE_CANDIDATE_ROW_H

#include "store/results.h"

#include <jansson.h>

/* Whether the file's workloads are PyTorch problems, and its rows their solutions. */
bool ks_has_modules(const ks_manifest *manifest);

/* What `reference_ms` is the time of, such as "eager PyTorch". */
const char *ks_reference_name(const ks_manifest *manifest);

ks_value ks_row_candidate_id(const ks_manifest *manifest, const ks_row *row); /* or NaN */
bool ks_row_is_by_torch_compile(const ks_manifest *manifest, const ks_row *row);
bool ks_row_problem_fails(const ks_row *row);

/* Gives a new reference, or NULL if the row has no metadata. Leaves the last row good. */
bool ks_row_meta(ks_results *results, size_t index, json_t **meta, ks_error *err);

/* NaN if it is absent or null. A list or an object is given as its JSON text. */
ks_value ks_meta_value(const json_t *meta, const char *key, ks_arena *arena);

#endif
