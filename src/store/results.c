/* Reads rows, from the file or the journal. */
#include "store/results_private.h"

#include "base/random.h"

#include <math.h>
#include <string.h>

const ks_contents *ks_results_contents(const ks_results *results)
{
    return &results->catalog.contents;
}

void ks_results_find_models(ks_results *results)
{
    const ks_contents *contents = &results->catalog.contents;
    results->models = ks_grow(results->models, &results->model_capacity, contents->device_count,
                              sizeof *results->models);
    while (results->model_count < contents->device_count) {
        int32_t first = 0;
        while (!ks_same_model(contents, first, (int32_t)results->model_count))
            first++;
        results->models[results->model_count++] = first;
    }
}

int32_t ks_results_model(const ks_results *results, int32_t device)
{
    return device < 0 ? -1 : results->models[device];
}

ks_key ks_point_key(int32_t workload, const ks_value *params, size_t count, ks_buf *scratch)
{
    ks_buf_truncate(scratch, 0);
    ks_put_u32(scratch, (uint32_t)workload);
    for (size_t i = 0; i < count; i++)
        ks_put_value(scratch, params[i]);
    return ks_key_of(scratch->data, scratch->size);
}

ks_key ks_key_on_model(ks_key point, int32_t model)
{
    return (ks_key){point.high, point.low ^ ks_mix((uint64_t)model)};
}

size_t ks_results_place(const ks_results *results, size_t index)
{
    return results->places ? results->places[index] : index;
}

bool ks_results_file_row(ks_results *results, size_t place, ks_column_set columns, ks_row *row,
                         ks_error *err)
{
    ks_arena_reset(&results->row_arena);
    *row = ks_row_empty();
    ks_variant_numbers(results->variants, place, columns | results->always_read, row);
    row->params = ks_variant_params(results->variants, place, &results->row_arena);
    row->param_count = results->in_file.manifest.param_count;
    if (!ks_catalog_admits(&results->in_file, row))
        ks_h5_reject(results->file, "row %zu does not fit the file's tables", place);
    return ks_h5_ok(results->file, err);
}

static void read_text(ks_results *results, size_t place, ks_text_kind kind, ks_buf *out)
{
    int64_t index = ks_variant_text(results->variants, place, kind);
    if (index >= 0)
        ks_text_reader_get(&results->texts, index, out);
}

static double *new_metrics(ks_results *results, ks_row *row)
{
    row->metric_count = results->catalog.contents.manifest.metric_count;
    double *metrics = ks_arena_alloc(&results->row_arena, row->metric_count, sizeof *metrics);
    for (size_t i = 0; i < row->metric_count; i++)
        metrics[i] = NAN;
    row->metrics = metrics;
    return metrics;
}

static bool row_from_file(ks_results *results, size_t place, ks_column_set columns, int parts,
                          ks_row *row, ks_error *err)
{
    if (!ks_results_file_row(results, place, columns, row, err))
        return false;
    double *metrics = new_metrics(results, row);
    for (size_t i = 0; i < row->metric_count; i++)
        if (results->file_metrics[i] >= 0)
            metrics[i] =
                ks_variant_metric(results->variants, place, (size_t)results->file_metrics[i]);
    if (parts & KS_READ_SAMPLES)
        ks_variant_samples(results->variants, place, &results->row_arena, row);
    for (ks_text_kind kind = 0; parts & KS_READ_TEXTS && kind < KS_TEXT_COUNT; kind++) {
        ks_buf_truncate(&results->row_texts[kind], 0);
        read_text(results, place, kind, &results->row_texts[kind]);
        row->texts[kind] = ks_buf_bytes(&results->row_texts[kind]);
    }
    return ks_h5_ok(results->file, err);
}

bool ks_results_decode_row(const ks_contents *contents, ks_reader *in, ks_arena *arena, ks_row *row)
{
    ks_row_decode(in, arena, row);
    for (size_t kind = 0; kind < KS_TEXT_COUNT; kind++)
        in->failed = in->failed || !ks_text_is_deflated(row->texts[kind]);
    return !in->failed && row->param_count == contents->manifest.param_count &&
           ks_catalog_admits(contents, row);
}

static bool decode_at(ks_results *results, size_t place, ks_arena *arena, ks_reader *in,
                      ks_row *row, ks_error *err)
{
    uint64_t offset = results->offsets[place - results->in_file.row_count];
    ks_record record;
    if (!ks_journal_again(results->journal, offset, &record, err))
        return false;
    *in = ks_read(record.payload);
    return ks_results_decode_row(&results->catalog.contents, in, arena, row) ||
           ks_journal_damaged(results->journal, offset, err);
}

/* Nothing may point into the journal's window, which ks_results_text moves. */
static void detach(ks_results *results, int parts, ks_row *row)
{
    ks_value *params = (ks_value *)row->params;
    for (size_t i = 0; i < row->param_count; i++)
        params[i] = ks_value_copy(&results->row_arena, params[i]);
    for (size_t kind = 0; kind < KS_TEXT_COUNT; kind++) {
        ks_buf *copy = &results->row_texts[kind];
        ks_buf_truncate(copy, 0);
        if (parts & KS_READ_TEXTS)
            ks_buf_add(copy, row->texts[kind].data, row->texts[kind].size);
        row->texts[kind] = ks_buf_bytes(copy);
    }
    if (!(parts & KS_READ_SAMPLES))
        row->sample_count = 0;
}

static bool row_from_journal(ks_results *results, size_t place, int parts, ks_row *row,
                             ks_error *err)
{
    const ks_manifest *manifest = &results->catalog.contents.manifest;
    ks_reader in;
    ks_arena_reset(&results->row_arena);
    if (!decode_at(results, place, &results->row_arena, &in, row, err))
        return false;
    double *metrics = new_metrics(results, row);
    for (size_t left = ks_get_count(&in, 13); left > 0; left--) {
        const char *name = ks_get_text(&in);
        double value = ks_get_f64(&in);
        for (size_t i = 0; i < manifest->metric_count; i++)
            if (strcmp(manifest->metrics[i].name, name) == 0)
                metrics[i] = value;
    }
    detach(results, parts, row);
    return true;
}

static bool check_index(const ks_results *results, size_t index, ks_error *err)
{
    size_t count = results->catalog.contents.row_count;
    return index < count ||
           ks_fail(err, KS_BAD_INPUT, "%s has no row %zu: it has %zu, numbered from 0",
                   results->path, index, count);
}

bool ks_results_columns(ks_results *results, size_t index, ks_column_set columns, int parts,
                        ks_row *row, ks_error *err)
{
    if (!check_index(results, index, err))
        return false;
    size_t place = ks_results_place(results, index);
    bool ok = place < results->in_file.row_count
                  ? row_from_file(results, place, columns, parts, row, err)
                  : row_from_journal(results, place, parts, row, err);
    if (ok && results->journal && row->metric_count > 0)
        memcpy((double *)row->metrics, ks_scorer_metrics(results->scorer, row),
               row->metric_count * sizeof *row->metrics);
    return ok;
}

bool ks_results_row(ks_results *results, size_t index, int parts, ks_row *row, ks_error *err)
{
    return ks_results_columns(results, index, KS_ALL_COLUMNS, parts, row, err);
}

bool ks_results_text(ks_results *results, size_t index, ks_text_kind kind, ks_buf *out,
                     ks_error *err)
{
    if (!check_index(results, index, err))
        return false;
    size_t place = ks_results_place(results, index);
    ks_arena arena = {0};
    ks_buf packed = {0};
    ks_row row = {0};
    bool ok = false;
    if (place < results->in_file.row_count) {
        read_text(results, place, kind, &packed);
        row.texts[kind] = ks_buf_bytes(&packed);
        ok = ks_h5_ok(results->file, err);
    } else {
        ok = decode_at(results, place, &arena, &(ks_reader){0}, &row, err);
    }
    if (ok && !ks_text_unpack(row.texts[kind], out))
        ok = ks_fail(err, KS_BAD_INPUT, "%s is damaged (the %s of row %zu)", results->path,
                     ks_text_names[kind], index);
    ks_buf_free(&packed);
    ks_arena_free(&arena);
    return ok;
}
