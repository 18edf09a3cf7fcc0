/* The table of languages. */
#ifndef KS_LANGUAGE_LANGUAGES_H
#define KS_LANGUAGE_LANGUAGES_H

#include "language/language.h"

/* Ends with NULL. The first is the default, which the look-ups give when no other fits. */
extern const ks_language *const ks_languages[];

const ks_language *ks_language_named(const char *name); /* accepts NULL */
const ks_language *ks_language_of_file(const char *path);

/* That of problems and their solutions. Its suffix is another's too, so a job's keys choose it. */
const ks_language *ks_module_language(void);

/* The id of the solution that torch.compile writes, and its text until it has. */
#define KS_COMPILED_ID "torch.compile"
#define KS_COMPILED_SOURCE                                                                         \
    "# torch.compile writes this solution when it is measured.\nModelNew = Model\n"

/* Of a stored row, which may be a candidate in another language than its job's. */
const ks_language *ks_language_of_row(const char *job_language, const char *source,
                                      const char *ptx);

/* What a job's compilers are introduced with: its language's name, then, if it surely needs nvcc,
 * a line that says why. */
const char *ks_job_toolchain(const ks_job *job, ks_arena *arena);

/* Whether a run of this job, whose compilers have this identity, would use the compiler that a row
 * names, in that version. True of "", and of any nvcc where there is none to compare it with. */
bool ks_compiler_is_in_use(const char *row_compiler, const ks_job *job, const char *compilers);

/* The same for the stamp of a cached artifact. A program may turn out to need nvcc only as it is
 * compiled, so its key cannot stand for nvcc, or every job would have to look for it. */
bool ks_stamp_is_current(uint64_t stamp);

#endif
