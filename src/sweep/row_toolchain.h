/* How a stored row was compiled, as its texts `compiler` and `options` tell. */
#ifndef KS_SWEEP_ROW_TOOLCHAIN_H
#define KS_SWEEP_ROW_TOOLCHAIN_H

#include "job_file/words.h"
#include "store/results.h"

typedef struct {
    const char *compiler; /* such as "nvcc 13.0.88", or "" when it is not known */
    const char *arch;     /* such as "sm_90a", or "" */
    ks_texts tuned_options;
} ks_row_toolchain;

/* A row from before those texts gets what its columns and its run say. The result is in arena. */
bool ks_row_toolchain_read(ks_results *results, size_t index, const ks_row *row, ks_arena *arena,
                           ks_row_toolchain *toolchain, ks_error *err);

/* One of a row's texts, in arena; "" when it has none, and NULL on failure. */
char *ks_row_text(ks_results *results, size_t index, ks_text_kind kind, ks_arena *arena,
                  ks_error *err);

#endif
