/* What a row runs and how it was compiled, for people. */
#ifndef KS_CLI_ROW_STEPS_H
#define KS_CLI_ROW_STEPS_H

#include "sweep/row_toolchain.h"

#include <stdio.h>

/* A host function has no grid. */
bool ks_is_function_step(const ks_row_launch *step);

/* Whether it has several steps, or one that a grid and a block do not describe. */
bool ks_steps_need_telling(const ks_row *row);

/* A line for each step of a row that was read with its launches. */
void ks_print_steps(FILE *out, const ks_row *row, bool with_times, ks_arena *arena);

/* "-arch=sm_90a --maxrregcount=64" */
const char *ks_toolchain_options(const ks_row_toolchain *toolchain, bool with_arch,
                                 ks_arena *arena);

/* Candidates need not have the same parameters, so a row may lack one of the file's. */
bool ks_is_absent(ks_value param);

#endif
