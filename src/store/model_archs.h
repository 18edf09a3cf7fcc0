/* A row without a device, such as a compile error, says something about a model only if it was
 * compiled for an architecture that the model's own rows have. */
#ifndef KS_STORE_MODEL_ARCHS_H
#define KS_STORE_MODEL_ARCHS_H

#include "store/results.h"

/* Call it before the others. Only the first call goes through the rows. */
bool ks_find_archs(ks_results *results, ks_error *err);

bool ks_has_several_archs(ks_results *results);

/* These take a row that was read with ks_arch_columns. An architecture that is not known, of the
 * row or of the model, agrees with any. The second is true in a file without devices. */
bool ks_counts_for_model(ks_results *results, const ks_row *row, int32_t device);
bool ks_counts_for_some_model(ks_results *results, const ks_row *row);

#endif
