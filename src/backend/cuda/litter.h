/* Adds up what host functions leave behind in this process and on its GPU. */
#ifndef KS_BACKEND_CUDA_LITTER_H
#define KS_BACKEND_CUDA_LITTER_H

#include <stdbool.h>
#include <stdint.h>

typedef struct ks_litter ks_litter; /* released with free() */

ks_litter *ks_litter_create(int64_t device_bytes);

/* All that is taken or given back between these two counts. They do not nest. */
void ks_litter_begin(ks_litter *litter);
void ks_litter_end(ks_litter *litter);

/* Notes a library that could not be unloaded, whose variables the next might share. */
void ks_litter_add_library(ks_litter *litter);

bool ks_litter_has_threads(const ks_litter *litter);

/* Memory and descriptors have an allowance for the life of the process, which covers what cuBLAS
 * and its kin keep for themselves. Threads, libraries and the context's settings have none. */
bool ks_litter_is_too_much(const ks_litter *litter);

#endif
