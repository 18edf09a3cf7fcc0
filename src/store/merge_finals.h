/* Decides which of the inputs' finals still hold among the rows of all. */
#ifndef KS_STORE_MERGE_FINALS_H
#define KS_STORE_MERGE_FINALS_H

#include "store/index_set.h"
#include "store/manifest.h"
#include "store/merge_report.h"

/* A row that stands, in the output's numbering. */
typedef struct {
    uint64_t row;  /* among those of all inputs */
    double cost;   /* by the output's objective */
    int32_t input; /* the last that has this very measurement */
    int32_t workload, model;
} ks_standing;

typedef struct ks_merged_finals ks_merged_finals;

ks_merged_finals *ks_merged_finals_create(size_t rows_before); /* that the output had */
void ks_merged_finals_destroy(ks_merged_finals *finals);

/* Copies a final of an input, with the output's workload and device, and returns its number. `cost`
 * is its row's by that input's own objective. */
size_t ks_merged_finals_add(ks_merged_finals *finals, const ks_final *final, int32_t input,
                            int32_t model, double cost);

/* The first is told every row that stands. The second, which of them is of a final's variant. */
void ks_merged_finals_meet(ks_merged_finals *finals, const ks_standing *row);
void ks_merged_finals_match(ks_merged_finals *finals, size_t number, const ks_standing *row);

/* Those that hold, without their parameters. They live as long as `finals`. */
const ks_final *ks_merged_finals_settle(ks_merged_finals *finals, const ks_index_set *kept,
                                        ks_merge_report *report, size_t *count);

#endif
