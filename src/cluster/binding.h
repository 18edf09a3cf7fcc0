/* Which rank times on which GPU. Device numbers and local ranks differ between launchers, so only
 * UUIDs are trusted. */
#ifndef KS_CLUSTER_BINDING_H
#define KS_CLUSTER_BINDING_H

#include "backend/info.h"

#include <stddef.h>

/* The GPUs that one rank can see. */
typedef struct {
    const ks_device_info *devices;
    size_t count;
} ks_visible_gpus;

/* Gives as many ranks as possible a GPU of their own: an index into the rank's view, or -1. */
void ks_bind_gpus(const ks_visible_gpus *views, size_t rank_count, int *choices);

#endif
