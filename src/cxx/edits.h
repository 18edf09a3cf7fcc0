/* Changes to the tokens of a text, under which every line keeps its number. */
#ifndef KS_CXX_EDITS_H
#define KS_CXX_EDITS_H

#include "cxx/cursor.h"

typedef struct {
    const char *output;         /* what to write in a token's place, or NULL to keep it */
    const char *before, *after; /* what to add round it, or NULL */
    bool is_dynamic;            /* it is the name in an extern __shared__ declaration */
} ks_edit;

typedef struct {
    ks_cursor first, end;
    ks_edit *items; /* one for each token */
    ks_arena *arena;
} ks_edits;

ks_edits ks_edits_over(ks_cursors tokens, ks_arena *arena);
ks_edit *ks_edit_of(const ks_edits *edits, ks_cursor t);
void ks_edits_erase(ks_edits *edits, ks_cursor from, ks_cursor end);
void ks_edits_append(ks_edits *edits, ks_cursor t, const char *text);

/* Some tokens on one line, with the edits made so far. */
const char *ks_edits_line(const ks_edits *edits, ks_cursor from, ks_cursor end);

/* Adds the text that the tokens came from, as edited. */
void ks_edits_apply(const ks_edits *edits, const char *text, ks_buf *out);

#endif
