/* Brings a journal's rows into FILE. A small FILE is built anew beside its name, and renamed. A
 * large one is appended to where that can be done. */
#ifndef KS_STORE_FILE_BUILDER_H
#define KS_STORE_FILE_BUILDER_H

#include "store/owner.h"

#include <stdatomic.h>
#include <stdint.h>

typedef struct {
    const char *path;                   /* borrowed */
    uint64_t journal_id, journal_bytes; /* the new file holds this journal up to here */
    bool needs_file;                    /* the journal alone does not have all rows */
    bool complete;
    const ks_owner *owner; /* borrowed, or NULL */
} ks_build_order;

/* A failure leaves FILE as it was. Another thread may set *cancelled, to make it fail soon. */
bool ks_build_file(const ks_build_order *order, const atomic_bool *cancelled, ks_error *err);

/* Whether FILE is large enough to be appended to, so that a build costs what is new. It costs
 * FILE's columns too if rows were replaced, and all of FILE now and then. This is one call of stat.
 */
bool ks_build_appends(const char *path);

#endif
