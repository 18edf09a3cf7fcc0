/* Finds the C++ types of an entry's parameters. The entry must have their sizes, and any types that
 * its PTX gives; those stay wherever nothing better is sure. */
#ifndef KS_COMPILER_ENTRY_TYPES_H
#define KS_COMPILER_ENTRY_TYPES_H

#include "compiler/declared_types.h"
#include "variant/artifact.h"

char *ks_demangle(const char *name); /* for the caller to free; NULL on failure */

/* From its mangled name, or else from its declaration as `name`. */
void ks_find_kernel_types(ks_declared_types *source, const char *name, ks_arena *arena,
                          ks_compiled_entry *entry);

/* From a list such as "float *, int". */
void ks_take_listed_types(const char *list, ks_arena *arena, ks_compiled_entry *entry);

#endif
