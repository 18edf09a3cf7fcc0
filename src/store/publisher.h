/* Builds FILE anew from FILE and its journal, beside its name, and renames it. One thread a build.
 */
#ifndef KS_STORE_PUBLISHER_H
#define KS_STORE_PUBLISHER_H

#include "base/error.h"

#include <stdint.h>

#define KS_BUILDING_SUFFIX ".building"

typedef struct ks_publisher ks_publisher;

/* Borrows path. The new file holds journal `id` up to `end`. */
ks_publisher *ks_publisher_start(const char *path, uint64_t id, uint64_t end, bool complete,
                                 ks_error *err);
bool ks_publisher_is_done(const ks_publisher *publisher);

/* Each waits for the thread and frees the publisher. The second accepts NULL. */
bool ks_publisher_finish(ks_publisher *publisher, double *took_s, ks_error *err);
void ks_publisher_cancel(ks_publisher *publisher);

#endif
