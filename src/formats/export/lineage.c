#include "formats/export/lineage.h"

#include "score/candidate_row.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    size_t row;
    int standing;
    double cost;
} best_row;

struct ks_lineage {
    ks_export_row reader; /* of its own, since reading a row spoils the one before */
    bool is_open;
    ks_map best_rows;
    ks_arena file_arena;

    int32_t workload, model;
    ks_buf parent; /* the id to look for next */
    bool has_parent;
    ks_map seen;
};

ks_lineage *ks_lineage_create(void)
{
    return ks_alloc(1, sizeof(ks_lineage));
}

static void close_file(ks_lineage *self)
{
    if (self->is_open)
        ks_export_row_close(&self->reader);
    self->is_open = false;
    ks_map_free(&self->best_rows);
    ks_arena_free(&self->file_arena);
}

void ks_lineage_destroy(ks_lineage *self)
{
    if (!self)
        return;
    close_file(self);
    ks_map_free(&self->seen);
    ks_buf_free(&self->parent);
    free(self);
}

static ks_key key_of(const char *id, int32_t workload, int32_t model)
{
    ks_key key = ks_key_of(id, strlen(id));
    key.high ^= ks_key_of((int32_t[]){workload, model}, 2 * sizeof(int32_t)).high;
    return key;
}

static ks_key key_of_row(const ks_manifest *manifest, const ks_row *row, int32_t workload,
                         int32_t model)
{
    ks_buf id = {0};
    ks_value_print(&id, ks_row_candidate_id(manifest, row));
    ks_key key = key_of(ks_buf_text(&id), workload, model);
    ks_buf_free(&id);
    return key;
}

static void consider(ks_lineage *self, size_t index, const ks_row *row)
{
    ks_export_row *file = &self->reader;
    double cost = ks_scorer_cost(file->scorer, row);
    const best_row fresh = {
        index, row->status == KS_STATUS_OK ? 2 + row->verified : row->status != KS_STATUS_COMPILED,
        isnan(cost) ? INFINITY : cost};
    ks_key key = key_of_row(file->manifest, row, row->workload,
                            ks_results_model(file->results, row->device));
    best_row *old = ks_map_get_pointer(&self->best_rows, key);
    if (!old)
        ks_map_put_pointer(&self->best_rows, key,
                           ks_arena_copy(&self->file_arena, &fresh, sizeof fresh));
    else if (fresh.standing != old->standing ? fresh.standing > old->standing
                                             : fresh.cost < old->cost)
        *old = fresh;
}

static bool index_file(ks_lineage *self, const ks_export_row *item, ks_error *err)
{
    if (self->is_open && self->reader.file_number == item->file_number)
        return true;
    close_file(self);
    self->is_open = true;
    if (!ks_export_row_open(&self->reader, item->path, item->file_number, err))
        return false;
    for (size_t i = 0; i < self->reader.contents->row_count; i++) {
        ks_row row;
        if (!ks_results_row(self->reader.results, i, 0, &row, err))
            return false;
        consider(self, i, &row);
    }
    return true;
}

/* An id may be written as a number. */
static bool read_parent(ks_lineage *self, const ks_export_row *item, ks_error *err)
{
    json_t *meta = NULL;
    if (!ks_row_meta(item->results, item->index, &meta, err))
        return false;
    const json_t *parent = json_object_get(meta, "parent");
    self->has_parent = json_is_string(parent) || json_is_number(parent);
    ks_buf_truncate(&self->parent, 0);
    if (self->has_parent)
        ks_value_print(&self->parent, json_is_string(parent) ? ks_string(json_string_value(parent))
                                      : json_is_integer(parent)
                                          ? ks_int(json_integer_value(parent))
                                          : ks_float(json_real_value(parent)));
    json_decref(meta);
    return true;
}

bool ks_lineage_start(ks_lineage *self, ks_export_row *item, ks_error *err)
{
    if (!read_parent(self, item, err))
        return false;
    if (!self->has_parent)
        return true;
    self->workload = item->row.workload;
    self->model = ks_results_model(item->results, item->row.device);
    ks_map_free(&self->seen);
    ks_map_put(&self->seen, key_of_row(item->manifest, &item->row, self->workload, self->model), 0);
    return index_file(self, item, err);
}

bool ks_lineage_next(ks_lineage *self, ks_export_row **parent, bool *is_broken, ks_error *err)
{
    *parent = NULL;
    *is_broken = false;
    if (!self->has_parent)
        return true;
    const char *id = ks_buf_text(&self->parent);
    ks_key key = key_of(id, self->workload, self->model);
    const best_row *best = ks_map_get_pointer(&self->best_rows, key);
    if (!best) /* a compile error may have met no device */
        best = ks_map_get_pointer(&self->best_rows, key_of(id, self->workload, -1));
    *is_broken = !best || ks_map_put(&self->seen, key, 0) != KS_ABSENT;
    if (*is_broken)
        return true;
    *parent = &self->reader;
    return ks_export_row_read(*parent, best->row, 0, err) && read_parent(self, *parent, err);
}
