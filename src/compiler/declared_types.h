/* The types of a kernel's parameters, from its declaration in the source. This is for kernels that
 * are `extern "C"`, whose names tell nothing. Where an #if cannot be decided, all its branches must
 * agree on a type, and so must all the definitions of a name. */
#ifndef KS_COMPILER_DECLARED_TYPES_H
#define KS_COMPILER_DECLARED_TYPES_H

#include "variant/param_type.h"
#include "variant/program.h"

typedef struct ks_declared_types ks_declared_types;

/* Lives in the arena, and reads the program only when it is first asked. */
ks_declared_types *ks_declared_types_create(const ks_program *program, ks_arena *arena);

/* Gives `count` types, or NULL if the source does not surely declare the kernel with so many. */
const ks_param_type *ks_declared_types_of(ks_declared_types *source, const char *kernel,
                                          size_t count);

#endif
