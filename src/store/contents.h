/* Everything in a results file but its rows, all borrowed; and what makes a row belong to it. */
#ifndef KS_STORE_CONTENTS_H
#define KS_STORE_CONTENTS_H

#include "backend/info.h"
#include "store/manifest.h"
#include "variant/row.h"

typedef struct {
    ks_manifest manifest;
    bool complete;
    size_t row_count;
    const ks_device_info *devices;
    size_t device_count;
    const ks_run_info *runs;
    size_t run_count;
    const ks_rank_info *ranks;
    size_t rank_count;
    const ks_final *finals;
    size_t final_count;
} ks_contents;

/* Whether two devices, either of which may be -1, are of one model. */
bool ks_same_model(const ks_contents *contents, int32_t a, int32_t b);

/* Whether it stands for a parameter that the row's candidate does not have. */
bool ks_param_is_absent(ks_value value);

/* What identifies a row but for its device: equal for equal workload indexes and parameters. */
ks_key ks_point_key(int32_t workload, const ks_value *params, size_t count, ks_buf *scratch);
ks_key ks_key_on_model(ks_key point, int32_t model);

/* The architecture that a row was compiled for, by its `arch` and what its `run` asked for, so that
 * sm_90a differs from sm_90. A source that needed the "a" by itself makes no difference. */
typedef struct {
    int32_t number; /* 0 if it is not known */
    char letter;    /* or 0 */
} ks_row_arch;

ks_row_arch ks_arch_of_row(const ks_contents *contents, const ks_row *row);
uint32_t ks_arch_code(ks_row_arch arch); /* one number, for a key */
ks_column_set ks_arch_columns(void);     /* that it reads */

/* What identifies a row: its point, and its model or, if that is -1, its architecture. A new row
 * replaces those with the keys (model, arch), (-1, arch) and (-1, {0}). */
ks_key ks_row_key(ks_key point, int32_t model, ks_row_arch arch);

/* The indexes of the finals by their rows, in which order those are far faster to read. */
const size_t *ks_finals_by_row(const ks_contents *contents, ks_arena *arena);

/* Whether every index in it, or in a row, is within its table. */
bool ks_contents_are_sound(const ks_contents *contents);
bool ks_contents_admit(const ks_contents *contents, const ks_row *row);

#endif
