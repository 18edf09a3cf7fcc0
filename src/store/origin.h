/* How a row was built: by which compiler, for which architecture and with which tuned options.
 * Where the row does not say, as in an earlier file, its run does. */
#ifndef KS_STORE_ORIGIN_H
#define KS_STORE_ORIGIN_H

#include "base/map.h"
#include "store/results.h"

typedef struct {
    const char *compiler; /* such as "nvcc 13.0.88"; "" if it needed none, or it is not known */
    const char *arch;     /* such as "sm_90a", or "" */
    const char *const *tuned_options;
    size_t tuned_option_count;
    bool is_by_cupti; /* its time; any other on a GPU is by events, even if the row does not say */

    /* What its run chose for all rows. A single row may still have needed nvcc, or the "a". */
    const char *run_arch;
    bool run_chose_nvcc;
} ks_origin;

/* Reads the origins of one file's rows. Set the first two, and free `known` afterwards. */
typedef struct {
    ks_results *results;
    ks_arena *arena; /* in which the origins live; they borrow nothing from the file */
    ks_map known;
    const ks_origin *last; /* most rows are like the one before */
    ks_key last_parts[4];
} ks_origins;

/* Of the row at `index`, read with its `run`, `arch` and `timer`. NULL on failure. */
const ks_origin *ks_origin_of(ks_origins *origins, size_t index, const ks_row *row, ks_error *err);

const char *ks_row_arch_name(ks_row_arch arch, ks_arena *arena); /* such as "sm_90a", or "" */

/* In any version: only the first word of the name counts. */
bool ks_origin_is_by(const ks_origin *origin, const char *compiler_name);
const char *ks_origin_version(const ks_origin *origin); /* or "" */

/* Whether one ranking may not hold both. What a source needed by itself is no difference. */
bool ks_origins_differ_in_arch(const ks_origin *a, const ks_origin *b);
bool ks_origins_differ(const ks_origin *a, const ks_origin *b);

/* Such as "by nvcc 13.0.88 for sm_90a". */
const char *ks_origin_words(const ks_origin *origin, ks_arena *arena);

/* Older rows say "triton 3.6.0" where newer ones add " with ptxas 12.8.93", and agree with any. */
bool ks_compiler_names_agree(const char *a, const char *b);

#endif
