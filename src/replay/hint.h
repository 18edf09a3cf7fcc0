/* Starts a search from the results of another GPU or problem size. */
#ifndef KS_REPLAY_HINT_H
#define KS_REPLAY_HINT_H

#include "search/search.h"
#include "store/manifest.h"

/* Gives the search each row of the file at `path` that is a point of the space, before its first
 * ask. `manifest` describes the job that is being searched.
 *
 * Parameters are matched by name: one that the file lacks takes the space's first value. The rows
 * are those of the workload with the same name if it has any, else of the workload with the most,
 * on the device model that has the most. They are judged by the job's objective where the file
 * allows, else by the file's own. A file with no row to learn from is KS_BAD_INPUT. */
bool ks_hint_search(const char *path, const ks_manifest *manifest, size_t workload,
                    const ks_space *space, ks_search *search, ks_error *err);

#endif
