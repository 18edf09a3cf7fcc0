/* Cuts a preprocessed program into its declarations at namespace scope. */
#ifndef KS_BACKEND_HOST_DECLARATIONS_H
#define KS_BACKEND_HOST_DECLARATIONS_H

#include "cxx/cursor.h"

typedef struct {
    ks_cursor first, end;
    const char *scope; /* "::" or "::a::b::" */
    /* What it declares. With none, it was not understood, or takes effect without being named. */
    const char **names;
    size_t name_count, name_capacity;
    ks_cursor template_list; /* the "<" after `template`, or NULL */
    ks_cursor name, params;  /* of a function, or of a variable that looks like one; else NULL */
    ks_cursor body;          /* the "{" of a function's definition, or NULL */
    bool is_type, is_specialization, is_instantiation;
    bool is_reached; /* for reach.h to set */
} ks_host_declaration;

typedef struct {
    ks_host_declaration *items;
    size_t count, capacity;
} ks_host_declarations;

/* Leaves out those of system headers, which ours are too. */
ks_host_declarations ks_host_declarations_of(ks_cursors tokens, ks_arena *arena);

/* The token after the ">" that closes the "<" at t, or t + 1 if none does. */
ks_cursor ks_host_after_angles(ks_cursor t);

/* Whether one of the words comes before any body or initialiser. */
bool ks_host_declared_with(const ks_host_declaration *declaration, const char *words);

#endif
