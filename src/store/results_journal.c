/* Lays a journal's records over what the file holds. */
#include "store/results_private.h"

#include "base/map.h"

#include <stdlib.h>

typedef struct {
    ks_results *results;
    ks_contents *contents;
    ks_map newest;   /* a point on a model, to its place; the file's only where finals need them */
    ks_buf replaced; /* a flag for each place */
    ks_buf scratch;
} replay;

static ks_key key_of(replay *state, const ks_row *row)
{
    return ks_point_key(row->workload, row->params, row->param_count, &state->scratch);
}

static void replace(replay *state, uint64_t place)
{
    if (place != KS_ABSENT)
        state->replaced.data[place] = 1;
}

static bool apply_row(replay *state, ks_reader *in, uint64_t offset)
{
    ks_results *results = state->results;
    ks_row row;
    ks_arena_reset(&results->row_arena);
    if (!ks_results_decode_row(state->contents, in, &results->row_arena, &row))
        return false;
    ks_key point = key_of(state, &row);
    ks_key key = ks_key_on_model(point, ks_results_model(results, row.device));
    replace(state, ks_map_get(&state->newest, ks_key_on_model(point, -1)));
    replace(state, ks_map_put(&state->newest, key, state->replaced.size));
    ks_put_u8(&state->replaced, 0);
    results->offsets = ks_grow(results->offsets, &results->offset_capacity,
                               results->offset_count + 1, sizeof *results->offsets);
    results->offsets[results->offset_count++] = offset;
    ks_catalog_void_finals(&results->catalog, row.workload, row.device);
    return true;
}

/* Earlier rows keep their meaning only while tables just grow. */
static bool apply_catalog(replay *state, ks_reader *in)
{
    const ks_contents before = *state->contents;
    const ks_contents *after = state->contents;
    ks_catalog_decode(in, &state->results->catalog);
    return before.manifest.workload_count == 0 ||
           (after->manifest.param_count == before.manifest.param_count &&
            after->manifest.workload_count >= before.manifest.workload_count &&
            after->device_count >= before.device_count && after->run_count >= before.run_count);
}

static bool apply_item(replay *state, ks_reader *in)
{
    ks_table_id table = ks_get_u8(in);
    if (table != KS_TABLE_DEVICES && table != KS_TABLE_RUNS && table != KS_TABLE_RANKS)
        return false;
    ks_catalog_decode_item(in, &state->results->catalog, table);
    return true;
}

static bool apply_finals(replay *state, ks_reader *in)
{
    ks_row group = {.workload = (int32_t)ks_get_u32(in), .run = -1};
    group.device = (int32_t)ks_get_u32(in);
    if (!ks_catalog_admits(state->contents, &group))
        return false;
    ks_catalog_void_finals(&state->results->catalog, group.workload, group.device);
    for (size_t left = ks_get_count(in, 4); left > 0 && !in->failed; left--)
        ks_catalog_decode_item(in, &state->results->catalog, KS_TABLE_FINALS);
    return true;
}

static bool apply(replay *state, const ks_record *record, uint64_t offset)
{
    ks_reader in = ks_read(record->payload);
    if (record->type == KS_RECORD_MARK) {
        ks_mark mark = ks_journal_get_mark(&in);
        if ((size_t)mark.run < state->contents->run_count)
            ((ks_run_info *)state->contents->runs)[mark.run].end_s = mark.time_s;
        return !in.failed;
    }
    state->results->has_news = true;
    if (record->type == KS_RECORD_ROW)
        return apply_row(state, &in, offset);
    bool ok = (record->type == KS_RECORD_CATALOG && apply_catalog(state, &in)) ||
              (record->type == KS_RECORD_ITEM && apply_item(state, &in)) ||
              (record->type == KS_RECORD_FINALS && apply_finals(state, &in));
    if (!ok || in.failed || !ks_catalog_is_sound(state->contents))
        return false;
    ks_results_find_models(state->results);
    return true;
}

static bool apply_all(replay *state, uint64_t offset, ks_error *err)
{
    ks_journal *journal = state->results->journal;
    for (ks_record record; ks_journal_next(journal, offset, &record, err); offset = record.end) {
        if (record.type == 0) {
            state->results->journal_end = offset;
            return true;
        }
        if (!apply(state, &record, offset))
            return ks_journal_damaged(journal, offset, err);
    }
    return false;
}

static ks_key key_of_final(replay *state, const ks_final *final)
{
    ks_key point = ks_point_key(final->workload, final->params,
                                state->contents->manifest.param_count, &state->scratch);
    return ks_key_on_model(point, ks_results_model(state->results, final->device));
}

static bool is_superseded(const replay *state, ks_key point, int32_t model)
{
    const ks_results *results = state->results;
    bool found = ks_map_get(&state->newest, ks_key_on_model(point, model)) != KS_ABSENT;
    for (int32_t other = 0; model < 0 && !found && (size_t)other < results->model_count; other++)
        found = results->models[other] == other &&
                ks_map_get(&state->newest, ks_key_on_model(point, other)) != KS_ABSENT;
    return found;
}

static bool match_file_rows(replay *state, ks_error *err)
{
    ks_results *results = state->results;
    ks_map finalists = {0};
    for (size_t i = 0; i < state->contents->final_count; i++)
        ks_map_put(&finalists, key_of_final(state, &state->contents->finals[i]), i);
    size_t count = finalists.count + results->offset_count > 0 ? results->in_file.row_count : 0;
    bool ok = true;
    for (size_t place = 0; place < count; place++) {
        ks_row row;
        ok = ks_results_file_row(results, place, 0, &row, err);
        if (!ok)
            break;
        ks_key point = key_of(state, &row);
        int32_t model = ks_results_model(results, row.device);
        if (is_superseded(state, point, model))
            replace(state, place);
        else if (ks_map_get(&finalists, ks_key_on_model(point, model)) != KS_ABSENT)
            ks_map_put(&state->newest, ks_key_on_model(point, model), place);
    }
    ks_map_free(&finalists);
    return ok;
}

static void number_rows(replay *state)
{
    size_t *places = ks_alloc(state->replaced.size, sizeof *places);
    size_t count = 0;
    for (size_t place = 0; place < state->replaced.size; place++)
        if (!state->replaced.data[place])
            places[count++] = place;
    state->contents->row_count = count;
    if (count < state->replaced.size)
        state->results->places = places;
    else
        free(places);
}

static int compare_places(const void *a, const void *b)
{
    return (*(const size_t *)a > *(const size_t *)b) - (*(const size_t *)a < *(const size_t *)b);
}

/* Finals whose rows are gone, because the file is, go too. */
static void number_finals(replay *state)
{
    const size_t *places = state->results->places;
    ks_final *finals = (ks_final *)state->contents->finals;
    for (size_t i = 0; i < state->contents->final_count;) {
        size_t place = ks_map_get(&state->newest, key_of_final(state, &finals[i]));
        if (place == KS_ABSENT || state->replaced.data[place]) {
            ks_catalog_void_finals(&state->results->catalog, finals[i].workload, finals[i].device);
            i = 0;
        } else if (places) {
            finals[i++].row = (const size_t *)bsearch(&place, places, state->contents->row_count,
                                                      sizeof place, compare_places) -
                              places;
        } else {
            finals[i++].row = (int64_t)place;
        }
    }
}

bool ks_results_replay(ks_results *results, uint64_t start, ks_error *err)
{
    replay state = {.results = results, .contents = &results->catalog.contents};
    state.replaced.size = results->in_file.row_count;
    state.replaced.capacity = state.replaced.size + 1;
    state.replaced.data = ks_alloc(state.replaced.capacity, 1);
    bool ok = apply_all(&state, start, err) && (!results->has_news || match_file_rows(&state, err));
    if (ok && results->has_news) {
        state.contents->complete = false;
        number_rows(&state);
        number_finals(&state);
    }
    ks_map_free(&state.newest);
    ks_buf_free(&state.replaced);
    ks_buf_free(&state.scratch);
    return ok;
}
