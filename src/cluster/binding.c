#include "cluster/binding.h"

#include "base/map.h"
#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const ks_visible_gpus *views;
    int *choices;
    ks_map owners;
    size_t *asked; /* for each rank: 1 + the rank for whose sake it was last asked to move */
} matching;

static ks_key key_of(const ks_device_info *device)
{
    return ks_key_of(device->uuid, strnlen(device->uuid, sizeof device->uuid));
}

/* Takes a free GPU, or else one whose owner can move to another. */
static bool seat(matching *self, size_t rank, size_t newcomer)
{
    self->asked[rank] = newcomer + 1;
    for (int displace = 0; displace <= 1; displace++) {
        for (size_t i = 0; i < self->views[rank].count; i++) {
            ks_key key = key_of(&self->views[rank].devices[i]);
            uint64_t owner = ks_map_get(&self->owners, key);
            if (owner == KS_ABSENT ||
                (displace && self->asked[owner] != newcomer + 1 && seat(self, owner, newcomer))) {
                ks_map_put(&self->owners, key, rank);
                self->choices[rank] = (int)i;
                return true;
            }
        }
    }
    return false;
}

void ks_bind_gpus(const ks_visible_gpus *views, size_t rank_count, int *choices)
{
    matching self = {views, choices, {0}, ks_alloc(rank_count, sizeof(size_t))};
    for (size_t rank = 0; rank < rank_count; rank++) {
        choices[rank] = -1;
        seat(&self, rank, rank);
    }
    ks_map_free(&self.owners);
    free(self.asked);
}
