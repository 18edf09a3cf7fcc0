/* Runs of tokens within a cursor's list, and the lists that C++ parts with commas. */
#ifndef KS_CXX_SPAN_H
#define KS_CXX_SPAN_H

#include "cxx/cursor.h"

enum { KS_MOST_ITEMS = 128 };

typedef struct {
    ks_cursor first, end;
} ks_span;

typedef struct {
    ks_span items[KS_MOST_ITEMS]; /* more are dropped */
    size_t count;
} ks_span_list;

ks_span ks_span_of(const char *text, ks_arena *arena);
ks_span ks_span_inside(ks_cursor bracket); /* of ( [ { or <; empty if that < is no bracket */
ks_span_list ks_span_split(ks_span span);  /* at the commas outside all brackets */

/* As ks_cursor_step, but it also takes a < after a name for a bracket, if a > closes it. */
ks_cursor ks_cursor_skip(ks_cursor t);

ks_cursor ks_span_find(ks_span span, const char *words); /* outside all brackets; or its end */
bool ks_span_has(ks_span span, const char *words);       /* at any depth */
bool ks_span_is_name(ks_span span);

/* Has a blank only where two words would meet. Leaves out `words`, and `calls` with their lists. */
const char *ks_span_text(ks_span span, const char *words, const char *calls, ks_arena *arena);

#endif
