#include "sweep/owed_points.h"

#include "base/map.h"

#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

typedef struct entry {
    TAILQ_ENTRY(entry) link;
    uint32_t point[];
} entry;

typedef TAILQ_HEAD(, entry) entry_list;

struct ks_owed_points {
    entry_list *lanes;
    size_t lane_count, point_bytes;
    ks_map entries;
};

ks_owed_points *ks_owed_points_create(size_t lane_count, size_t param_count)
{
    ks_owed_points *self = ks_alloc(1, sizeof *self);
    *self = (ks_owed_points){ks_alloc(lane_count, sizeof(entry_list)), lane_count,
                             .point_bytes = param_count * sizeof(uint32_t)};
    for (size_t i = 0; i < lane_count; i++)
        TAILQ_INIT(&self->lanes[i]);
    return self;
}

void ks_owed_points_destroy(ks_owed_points *self)
{
    for (size_t i = 0; i < self->lane_count; i++)
        for (entry *item = TAILQ_FIRST(&self->lanes[i]), *next; item; item = next) {
            next = TAILQ_NEXT(item, link);
            free(item);
        }
    ks_map_free(&self->entries);
    free(self->lanes);
    free(self);
}

void ks_owed_points_add(ks_owed_points *self, size_t lane, int64_t number, const uint32_t *point)
{
    entry *item = ks_realloc(NULL, 1, sizeof *item + self->point_bytes);
    memcpy(item->point, point, self->point_bytes);
    TAILQ_INSERT_TAIL(&self->lanes[lane], item, link);
    ks_map_put_pointer(&self->entries, (ks_key){lane, (uint64_t)number}, item);
}

void ks_owed_points_remove(ks_owed_points *self, size_t lane, int64_t number)
{
    ks_key key = {lane, (uint64_t)number};
    entry *item = ks_map_get_pointer(&self->entries, key);
    if (!item)
        return;
    ks_map_remove(&self->entries, key);
    TAILQ_REMOVE(&self->lanes[lane], item, link);
    free(item);
}

void ks_owed_points_list(const ks_owed_points *self, size_t lane, ks_buf *points)
{
    for (const entry *item = TAILQ_FIRST(&self->lanes[lane]); item; item = TAILQ_NEXT(item, link))
        ks_buf_add(points, item->point, self->point_bytes);
}
