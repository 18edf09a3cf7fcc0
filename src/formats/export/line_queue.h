/* Holds an export's lines while their sources are compiled again, and gives them back in order.
 *
 * Compiling costs far more than all else. So unless all must be checked, that is done only for the
 * 1st, 2nd, 4th, 8th... line of each compiler in a file, for those in doubt, and for all that
 * follow a mismatch. What comes out depends neither on the number of cores nor on their pace. */
#ifndef KS_FORMATS_EXPORT_LINE_QUEUE_H
#define KS_FORMATS_EXPORT_LINE_QUEUE_H

#include "formats/export/recompiler.h"

/* What becomes of a line that waits for a check. */
typedef struct {
    ks_recheck *check; /* NULL if it waits for none */
    bool is_doubtful;
    /* These bytes of the line are the member "input". The check's code replaces its value. */
    size_t input_at, input_size;
    const char *fallback; /* the line to write if the check fails; NULL to write none */
} ks_line_terms;

typedef struct ks_line_queue ks_line_queue;

ks_line_queue *ks_line_queue_create(bool checks_all, bool makes_sass, ks_error *err);
void ks_line_queue_destroy(ks_line_queue *self); /* accepts NULL */

/* Copies the text, and takes the check. Of lines with one `key`, only the first that is written
 * comes out as such; key may be NULL. Call ks_line_queue_next afterwards, until it gives none. */
void ks_line_queue_add(ks_line_queue *self, ks_bytes text, const ks_line_terms *terms,
                       const ks_key *key);
bool ks_line_queue_has_written(const ks_line_queue *self, ks_key key);

typedef struct {
    enum { KS_LINE_NONE, KS_LINE_READY, KS_LINE_REPEATED, KS_LINE_REFUSED } kind;
    ks_bytes text;       /* good until the next call */
    const char *refusal; /* a constant */
    bool was_checked;
} ks_line;

/* The oldest line, if its fate is known. It waits for that only when the queue is full, or when the
 * lines' file is about to be closed: then call it with ends_file until it gives none. */
bool ks_line_queue_next(ks_line_queue *self, bool ends_file, ks_line *line, ks_error *err);

#endif
