/* Writes the source of one variant: its macros, then the kernel's files. */
#ifndef KS_VARIANT_SOURCE_H
#define KS_VARIANT_SOURCE_H

#include "variant/launch.h"

/* What can be known about a kernel's text before any variant: above all, which macros it sees. */
typedef struct ks_stencil ks_stencil;

typedef struct {
    const char *const *folders; /* of the toolkit's headers */
    size_t folder_count;
} ks_library;

/* Borrows job and kernel, which is the job's, its reference's or a candidate's. */
ks_stencil *ks_stencil_create(const ks_job *job, const ks_kernel *kernel, ks_library library);
void ks_stencil_destroy(ks_stencil *stencil); /* accepts NULL */

/* Whether the value of a parameter can change the compiled program. */
bool ks_stencil_needs(const ks_stencil *stencil, size_t param);

/* Whether the text can mention a word at all. */
bool ks_stencil_mentions(const ks_stencil *stencil, const char *word);

/* Whether it has an #if, so that what it declares may differ between variants. */
bool ks_stencil_has_conditions(const ks_stencil *stencil);

/* Whether it reads files that the job has not taken in, so that no hash stands for its input. */
bool ks_stencil_is_open(const ks_stencil *stencil);

/* A checksum of the toolkit's headers that it includes. */
uint64_t ks_stencil_library_sum(const ks_stencil *stencil);

typedef enum {
    KS_SOURCE_WHOLE,   /* with all its macros, as it is stored */
    KS_SOURCE_REDUCED, /* with those that it can see: equal for variants that share a compile */
} ks_source_form;

bool ks_stencil_source(const ks_stencil *stencil, const ks_value *slots, const ks_launch *launch,
                       ks_source_form form, ks_arena *scratch, ks_buf *out, ks_error *err);

/* The kernel's name expression, with the parameters' values in place of their names. */
const char *ks_stencil_kernel(const ks_stencil *stencil, const ks_value *slots, ks_arena *scratch);

#endif
