/* Lays a journal's records over what the file holds. A row's *place* counts the file's rows, then
 * the journal's. Its *index* leaves out those that a later row has replaced. */
#ifndef KS_STORE_JOURNAL_OVERLAY_H
#define KS_STORE_JOURNAL_OVERLAY_H

#include "store/journal.h"
#include "store/results_file.h"

#include <stdatomic.h>

typedef struct ks_overlay ks_overlay;

/* Borrows all four. `catalog` has what the file holds, and gets what the journal adds before
 * `limit`. *overlay is for the caller to destroy, after a failure too. */
bool ks_overlay_load(ks_overlay **overlay, ks_journal *journal, uint64_t limit,
                     const atomic_bool *cancelled, const ks_results_file *file, ks_catalog *catalog,
                     ks_journal_extent *extent, ks_error *err);
void ks_overlay_destroy(ks_overlay *overlay); /* accepts NULL */

size_t ks_overlay_place(const ks_overlay *overlay, size_t index);

uint64_t ks_overlay_offset(const ks_overlay *overlay, size_t place); /* in the journal */

/* A part that the journal's rows refer to. */
typedef struct {
    size_t first_place; /* of those rows */
    ks_text_place furthest;
} ks_part_use;

const ks_part_use *ks_overlay_parts(const ks_overlay *overlay, size_t *count); /* by first use */

/* Reads a row that is in the journal. Its strings and texts are good until the next call. If
 * `metrics` is given, the imported ones are set in it. */
bool ks_overlay_row(ks_overlay *overlay, size_t place, ks_arena *arena, ks_row *row,
                    double *metrics, ks_error *err);

#endif
