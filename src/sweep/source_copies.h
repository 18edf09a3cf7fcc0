/* Profilers and debuggers read a program's source from the paths in its line tables. */
#ifndef KS_SWEEP_SOURCE_COPIES_H
#define KS_SWEEP_SOURCE_COPIES_H

#include "variant/program.h"

/* Writes each file of a C++ program into the folder, which it makes, with the lines that it had.
 * The program's texts are replaced by ones in arena, whose #line directives name those copies. */
bool ks_copy_sources(ks_program *program, const char *folder, ks_arena *arena, ks_error *err);

#endif
