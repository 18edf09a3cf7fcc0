/* Writes the rows of a results file, with their samples, launches and texts, from other results. */
#ifndef KS_STORE_ROWS_H5_H
#define KS_STORE_ROWS_H5_H

#include "store/results.h"
#include "store/results_file.h"

/* What the columns must have room for, which decides their types. */
typedef struct {
    ks_value_writer *params;
    size_t param_count, longest_kernel;
    bool is_guess;    /* from a sample of the journal's rows */
    bool is_outgrown; /* by one of the others, so that the file has declined */
} ks_row_shapes;

ks_row_shapes ks_row_shapes_of(const ks_manifest *manifest); /* with no row in them yet */
void ks_row_shapes_free(ks_row_shapes *shapes);              /* accepts {0} */

/* The first gives the parts with which the second must have that row read. The second is true
 * if it needs more room than those before. */
int ks_row_shapes_parts(const ks_results *results, size_t index);
bool ks_row_shapes_show(ks_row_shapes *shapes, const ks_results *results, const ks_row *row);

/* Shows all rows of results that have the same manifest. Of the file's it seldom reads any, and of
 * a long journal only a sample, until that has been outgrown. */
bool ks_row_shapes_survey(ks_row_shapes *shapes, ks_results *results, const atomic_bool *cancelled,
                          ks_error *err);

/* Rows to write, and how their numbering becomes the output's. All but the first may be NULL, if
 * all rows are kept and the numbering is the same. */
typedef struct {
    ks_results *results;
    const ks_index_set *kept; /* has first_row + i for each row i to write */
    uint64_t first_row;
    const ks_renumbering *order;
    const int32_t *devices, *runs; /* each is -1 at index -1 */
} ks_row_source;

/* What a file that is appended to keeps. Its only source is then itself, with its journal. */
typedef enum { KS_KEEP_NOTHING, KS_KEEP_TEXTS, KS_KEEP_ALL } ks_keep;

typedef struct ks_row_writer ks_row_writer;

/* For contents->row_count rows in the end. Borrows all; the scorer is of the same manifest. */
ks_row_writer *ks_row_writer_create(ks_h5 *file, ks_keep keep, const ks_contents *contents,
                                    ks_row_shapes *shapes, ks_scorer *scorer);
bool ks_row_writer_add(ks_row_writer *writer, const ks_row_source *source, ks_error *err);
void ks_row_writer_close(ks_row_writer *writer);

/* The index of the first row that is only in the journal, or the number of rows. */
size_t ks_first_journal_row(const ks_results *results);

#endif
