/* Builds FILE anew from FILE and its journal, beside its name, and renames it. One thread a build.
 */
#ifndef KS_STORE_PUBLISHER_H
#define KS_STORE_PUBLISHER_H

#include "base/error.h"

#include <stdint.h>

#define KS_BUILDING_SUFFIX ".building"

typedef struct ks_publisher ks_publisher;

typedef struct {
    const char *path; /* borrowed */
    uint64_t id, end; /* the new file holds this journal up to here */
    bool needs_file;  /* the journal alone does not have all rows */
    bool complete;
} ks_edition;

ks_publisher *ks_publisher_start(ks_edition edition, ks_error *err);
bool ks_publisher_is_done(const ks_publisher *publisher);

/* Each waits for the thread and frees the publisher. The second accepts NULL. */
bool ks_publisher_finish(ks_publisher *publisher, double *took_s, ks_error *err);
void ks_publisher_cancel(ks_publisher *publisher);

#endif
