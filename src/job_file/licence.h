/* The licence that a candidate states, in its metadata or in its source. */
#ifndef KS_JOB_FILE_LICENCE_H
#define KS_JOB_FILE_LICENCE_H

#include "base/memory.h"

#include <jansson.h>
#include <stdbool.h>

bool ks_is_licence_key(const char *key);

/* "MIT AND Zlib", with no name twice. Either may be "", or itself be joined so. */
const char *ks_join_licences(const char *names, const char *more, ks_arena *arena);

/* All that the metadata, which may be NULL, states; or "". */
const char *ks_stated_licence(json_t *meta, ks_arena *arena);

/* Adds the source's SPDX-License-Identifier lines to its metadata, if it has any. */
void ks_add_spdx_licences(json_t *meta, const char *source);

#endif
