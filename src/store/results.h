/* Reads a results file, together with the rows that are only in its journal. It takes no lock, so
 * it works during a run. Either of the two files may be missing. */
#ifndef KS_STORE_RESULTS_H
#define KS_STORE_RESULTS_H

#include "base/map.h"
#include "store/contents.h"
#include "store/scorer.h"

#include <stdatomic.h>

typedef struct ks_results ks_results;

/* A file that is missing, not ours, of a newer format or damaged is KS_BAD_INPUT. */
ks_results *ks_results_open(const char *path, ks_error *err);
void ks_results_close(ks_results *results); /* accepts NULL */

const ks_contents *ks_results_contents(const ks_results *results);

/* The first device of a device's model; -1 for -1. */
int32_t ks_results_model(const ks_results *results, int32_t device);

/* What to read besides the numbers, parameters and metrics. With its launches, a row of one plain
 * kernel has that one: see store/plain_launch.h. */
enum { KS_READ_SAMPLES = 1, KS_READ_TEXTS = 2, KS_READ_LAUNCHES = 4, KS_READ_ALL = 7 };

/* The row's pointers are good until the next call. Reading in order is fast, and takes memory that
 * does not grow with the file. */
bool ks_results_row(ks_results *results, size_t index, int parts, ks_row *row, ks_error *err);

/* The same, and faster: it may leave unknown the columns that are not in the set, but for status,
 * workload and device. */
bool ks_results_columns(ks_results *results, size_t index, ks_column_set columns, int parts,
                        ks_row *row, ks_error *err);

/* Adds one of a row's texts, plain, to out; nothing when it has none. Leaves the last row good. */
bool ks_results_text(ks_results *results, size_t index, ks_text_kind kind, ks_buf *out,
                     ks_error *err);

/* Far cheaper than the text: rows of one file that get equal keys have equal texts. */
bool ks_results_text_key(ks_results *results, size_t index, ks_text_kind kind, ks_key *key,
                         ks_error *err);

/* The row that stands for the best of one workload on one device model. */
typedef struct {
    int32_t workload, device; /* device stands for the model; it is -1 if the rows have none */
    int64_t row; /* the finals' winner, else the best by the first objective; -1 if none is ok */
    const ks_final *final; /* or NULL */
} ks_winner;

/* One for each workload and model that has rows: by workload, then by model, with rows that have no
 * device last. They live as long as results. */
bool ks_results_winners(ks_results *results, const ks_winner **winners, size_t *count,
                        ks_error *err);

/* Sees each row, with these columns and its cost by the first objective. */
typedef struct {
    bool (*see)(void *self, size_t index, const ks_row *row, double cost, ks_error *err);
    void *self;
    ks_column_set columns;
} ks_row_visitor;

/* The same as ks_results_winners, for a caller that would otherwise go through the rows again. */
bool ks_results_visit(ks_results *results, ks_row_visitor visitor, const ks_winner **winners,
                      size_t *count, ks_error *err);

/* The rest is for the store itself. */

/* Reads no further than `limit` in the journal. *results is NULL where there is nothing yet. */
bool ks_results_load(const char *path, uint64_t limit, ks_results **results, ks_error *err);

/* The same, but fails soon after another thread has set *cancelled. */
bool ks_results_load_unless(const char *path, uint64_t limit, const atomic_bool *cancelled,
                            ks_results **results, ks_error *err);

/* False if a newer build stored something that this one passes over, and so cannot write again. */
bool ks_results_are_known(const ks_results *results, ks_error *err);

/* Fails if a part that the journal needs is missing or cut short. It reads one text of each. */
bool ks_results_check_parts(ks_results *results, ks_error *err);

/* What store/model_archs.c has found out. */
typedef struct {
    ks_map known; /* a model, or -1 for any, with each of its architectures and with {0} */
    bool is_found, are_several;
} ks_model_archs;

ks_model_archs *ks_results_archs(ks_results *results);

ks_arena *ks_results_arena(ks_results *results);   /* freed with it */
ks_scorer *ks_results_scorer(ks_results *results); /* of its own manifest */
const struct ks_results_file *ks_results_file_of(const ks_results *results);
const struct ks_journal_extent *ks_results_journal(const ks_results *results);

/* A row's number in the file; past the file's rows if it is only in the journal. */
size_t ks_results_place(const ks_results *results, size_t index);

#endif
