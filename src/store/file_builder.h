/* Builds FILE anew from FILE and its journal, beside its name, and renames it. */
#ifndef KS_STORE_FILE_BUILDER_H
#define KS_STORE_FILE_BUILDER_H

#include "base/error.h"

#include <stdatomic.h>
#include <stdint.h>

#define KS_BUILDING_SUFFIX ".building"

typedef struct {
    const char *path;                   /* borrowed */
    uint64_t journal_id, journal_bytes; /* the new file holds this journal up to here */
    bool needs_file;                    /* the journal alone does not have all rows */
    bool complete;
} ks_build_order;

/* A failure leaves FILE as it was. Another thread may set *cancelled, to make it fail soon. */
bool ks_build_file(const ks_build_order *order, const atomic_bool *cancelled, ks_error *err);

#endif
