/* A row's cubin, which results files do not hold, so it is compiled again. */
#ifndef KS_CLI_ROW_CUBIN_H
#define KS_CLI_ROW_CUBIN_H

#include "store/results.h"

/* Writes its bytes, or else its SASS, to standard output. job_folder may be NULL. */
bool ks_print_cubin(ks_results *results, size_t index, const char *job_folder, bool as_sass,
                    ks_error *err);

#endif
