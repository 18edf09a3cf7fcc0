/* The files under a folder, at any depth, by their paths from it. Private to job_file/. */
#ifndef KS_JOB_FILE_FILE_TREE_H
#define KS_JOB_FILE_FILE_TREE_H

#include "job_file/words.h"

typedef struct ks_file_tree {
    ks_texts paths;       /* in the order of a walk, which is the same everywhere */
    const char **by_name; /* the same, sorted by their last parts */
    ks_texts unread;      /* a message for each subfolder that could not be listed */
} ks_file_tree;

/* Passes over what is hidden, and links to folders. The tree lives in arena. */
ks_file_tree *ks_file_tree_read(const char *folder, ks_arena *arena, ks_error *err);

/* Of the files whose paths end in `ending`, the one that shares most folders with `from`, and then
 * lies least deep; or NULL. */
const char *ks_file_tree_nearest(const ks_file_tree *tree, const char *ending, const char *from);

#endif
