/* Writes a source's own headers into its text. It then needs no other file to be compiled on any
 * rank, cached, stored or exported. Private to job_file/. */
#ifndef KS_JOB_FILE_INLINE_HEADERS_H
#define KS_JOB_FILE_INLINE_HEADERS_H

#include "job/job.h"
#include "job_file/file_tree.h"

/* A header is looked for beside the file that names it in quotes, then in `folders`, and last
 * anywhere in the tree, unless the system or the toolkit has one of that name. */
typedef struct {
    const char *root;         /* where the source's name starts */
    const ks_file_tree *tree; /* of the root, or NULL */
    const char *const *folders;
    size_t folder_count;
} ks_header_places;

/* An #include of what is not found stays, for the compiler to find or to miss. Gives NULL if the
 * text grows too large. */
const char *ks_inline_headers(const ks_header_places *places, ks_file source, ks_arena *arena,
                              ks_error *err);

#endif
