#ifndef KS_FORMATS_EXPORT_WITH_MODULES_H
#define KS_FORMATS_EXPORT_WITH_MODULES_H

#include "store/manifest.h"

/* A Python source, after each of the job's modules under a line such as `# File: tiles.py`. Where
 * the job has none, the source as it is. */
const char *ks_with_modules(const ks_manifest *manifest, const char *source, ks_arena *arena);

#endif
