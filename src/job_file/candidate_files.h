/* Where candidates lie: the lines of a JSON Lines file, or the files of a folder. Private to
 * job_file/. */
#ifndef KS_JOB_FILE_CANDIDATE_FILES_H
#define KS_JOB_FILE_CANDIDATE_FILES_H

#include "base/hash.h"
#include "job_file/document.h"

typedef struct {
    const char *file; /* in a folder, the name of its source; else NULL */
    uint64_t offset;  /* of its line */
    uint32_t length, line;
    ks_key content;
    uint32_t workload; /* of a solution: its problem */
    bool is_compiled;  /* it is no file or line: torch.compile is to write it */
    const struct ks_candidate_fault *fault; /* why it cannot be used, or NULL */
} ks_candidate_place;

/* A candidate as it lies on disk. */
typedef struct {
    ks_node place;
    const char *json;
    const char *stem, *source; /* of a candidate in a folder */
    ks_key content;
} ks_candidate_text;

/* `line` is NULL in a folder, and may be blank. It and at.file last only for the call. */
typedef bool (*ks_candidate_visitor)(void *context, ks_candidate_place at, const char *line);

/* Visits every line, or all in a folder that is not hidden. Stops when the visitor returns false,
 * which must then have filled err. */
bool ks_candidates_walk(const char *path, bool is_folder, ks_candidate_visitor visit, void *context,
                        ks_error *err);

bool ks_is_kernel_file(const char *name); /* one that a candidate without a problem may be */
bool ks_is_module_file(const char *name); /* a problem or a solution */

/* With no `line`, it reads from the disk. */
bool ks_candidate_fetch(const char *path, const ks_candidate_place *at, const char *line,
                        ks_arena *arena, ks_candidate_text *text, ks_error *err);

/* The JSON beside a source in a folder, or NULL if there is none that can be read. */
const char *ks_candidate_description(const char *folder, const char *file, ks_arena *arena);

/* A candidate's `ksweep` object, or NULL. Any other kind of value there is metadata. */
const ks_node *ks_own_keys(const ks_node *candidate);

#endif
