/* The `arguments` and `symbols` of a starting job. */
#ifndef KS_JOB_FILE_STARTER_ARGUMENT_TEXT_H
#define KS_JOB_FILE_STARTER_ARGUMENT_TEXT_H

#include "job_file/starter/variables.h"

typedef struct {
    const char *extent; /* the name of the constant that is the size of each axis */
    int axes;
} ks_problem_guess;

const char *ks_each_axis(ks_problem_guess problem, const char *separator, ks_arena *arena);

/* True if it has declared more than the call takes, such as the array behind a texture. */
bool ks_write_arguments(const ks_variables *arguments, ks_problem_guess problem, ks_buf *out);
void ks_write_symbols(const ks_variables *symbols, ks_buf *out);

#endif
