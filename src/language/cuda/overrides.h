/* Settles clashes between a job's macros and a source that was not written for a tuner. */
#ifndef KS_LANGUAGE_CUDA_OVERRIDES_H
#define KS_LANGUAGE_CUDA_OVERRIDES_H

#include "job/job.h"

/* The text without its own `#define NAME 16`, which would win over the job's. Line numbers stay.
 * One under an #if that tests NAME was written with the job in mind, and stays too. With nothing to
 * remove, the result is `text` itself. */
const char *ks_without_define(const ks_job *job, const char *text, const char *name,
                              ks_arena *arena);

/* Whether the kernel's code declares the name, so that it cannot compile with a macro of that name.
 * If the macro is a number, an assignment or a member of that name tells as much. */
bool ks_declares(const ks_job *job, const ks_kernel *kernel, const char *name, bool is_number);

#endif
