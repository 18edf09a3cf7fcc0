/* What a unit declares outside its functions and classes, found by the shape of the text alone. */
#ifndef KS_CXX_DECLARATIONS_H
#define KS_CXX_DECLARATIONS_H

#include "cxx/unit.h"

/* Each is followed by a list in brackets. */
#define KS_ATTRIBUTES                                                                              \
    "__launch_bounds__ __attribute__ __cluster_dims__ __maxnreg__ __align__ alignas __declspec "   \
    "__block_size__ __builtin_align__"

typedef enum {
    KS_DECLARES_KERNEL,
    KS_DECLARES_HOST_FUNCTION,
    KS_DECLARES_OTHER_FUNCTION, /* a __device__ function, or a member */
    KS_DECLARES_RECORD,         /* a struct, class or union */
    KS_DECLARES_ENUM,
    KS_DECLARES_ALIAS,
    KS_DECLARES_VARIABLE,
    KS_DECLARES_MACRO,
} ks_declared;

/* Only definitions count. One statement gives a declaration for each name that it defines. */
typedef struct {
    ks_declared kind;
    const char *name, *scope; /* the scope is "" or like "outer::inner::" */
    ks_span all;
    ks_span template_list, parameters, body; /* without their brackets; empty if it has none */
    bool in_source;
} ks_declaration;

typedef struct {
    ks_unit unit;
    const ks_declaration *items; /* the code's in order, then the macros */
    const ks_declaration **by_name;
    size_t count;
    bool has_host_code; /* in a source, not only in a header */
} ks_declarations;

ks_declarations ks_declarations_of(ks_unit unit, ks_arena *arena);

/* The run of by_name that has this name, in the order of the text. */
const ks_declaration *const *ks_declarations_named(const ks_declarations *all, const char *name,
                                                   size_t *count);

/* These two may give NULL. */
const ks_declaration *ks_declaration_named(const ks_declarations *all, const char *name,
                                           ks_declared kind);
const ks_declaration *ks_function_around(const ks_declarations *all, ks_cursor place);

/* A function, and then all that it uses, however indirectly. */
typedef struct {
    const ks_declaration **items;
    size_t count;
} ks_reach;

ks_reach ks_reach_of(const ks_declarations *all, const ks_declaration *function, ks_arena *arena);
bool ks_reach_has(ks_reach reach, const char *words); /* whether it mentions any of them */

/* The name in a parameter or declarator such as `const float *x[4] = {}`, or NULL. Of the
 * declarators in `float *x, *y`, only the first is typed. */
ks_cursor ks_declared_name(ks_span declarator, bool is_typed);

/* A place where code calls, launches or instantiates a function, or takes its address. */
typedef struct {
    ks_cursor name;
    ks_span template_list, launch, arguments; /* without their brackets; empty if it has none */
} ks_use;

/* Gives the next use after `use`, which starts as {0}. False when there is none. */
bool ks_next_use(const ks_declarations *all, const ks_declaration *function, ks_use *use);

#endif
