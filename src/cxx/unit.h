/* Sources with their own headers put in, for readers that guess. Unlike the preprocessor, it keeps
 * every branch of an #if that it cannot decide, and expands only the macros that hide a kernel or a
 * launch. Everything lives in the arena given. */
#ifndef KS_CXX_UNIT_H
#define KS_CXX_UNIT_H

#include "cxx/span.h"

typedef struct {
    ks_span words;  /* what follows the # */
    ks_cursor code; /* where it stands */
    size_t closing; /* the place of its #endif among the directives, if it has one; else its own */
    bool in_source; /* not in a header */
} ks_directive;

typedef struct {
    ks_span code;
    const bool *in_source; /* for each token of the code */
    const ks_directive *directives;
    size_t directive_count;
} ks_unit;

typedef struct {
    const char *const *sources;
    size_t source_count;
    /* The text of a header, by the name that an #include spells; NULL for one to leave out. */
    const char *(*header)(const void *context, const char *name);
    const void *context;
    /* #define lines for all the macros that come from outside, or NULL while those are unknown. */
    const char *settings;
} ks_unit_input;

ks_unit ks_unit_read(const ks_unit_input *input, ks_arena *arena);

/* For a reader that must not guess, and has all the settings: a macro that an undecided branch
 * defines or removes decides no later #if. */
ks_unit ks_unit_read_cautiously(const ks_unit_input *input, ks_arena *arena);

/* The name and the rest of the macro's first #define; empty if there is none. */
ks_span ks_unit_define(const ks_unit *unit, const char *name);

/* Whether a macro is a compiler's, a platform's or a library's, as far as its name tells. */
bool ks_is_system_macro(const char *name);

#endif
