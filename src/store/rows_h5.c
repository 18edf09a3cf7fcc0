#include "store/rows_h5.h"

#include <math.h>
#include <stdlib.h>

/* Rows of a file move a column at a time, this many at once. The blocks that a reader keeps then
 * still hold them when they are read as rows. */
enum { MOST_RUN_ROWS = 1024, USUAL_TEXTS = 2 };
enum { SAMPLES = 256, SAMPLE_ROWS = 32 };

struct ks_row_writer {
    ks_h5 *file;
    ks_keep keep;
    ks_scorer *scorer;
    ks_row_shapes *shapes;
    ks_variant_writer *variants;
    ks_launch_writer *launches;
    ks_text_writer *texts;
    ks_arena arena;
};

ks_row_shapes ks_row_shapes_of(const ks_manifest *manifest)
{
    return (ks_row_shapes){ks_alloc(manifest->param_count, sizeof(ks_value_writer)),
                           .param_count = manifest->param_count};
}

void ks_row_shapes_free(ks_row_shapes *shapes)
{
    for (size_t i = 0; i < shapes->param_count; i++)
        ks_value_writer_free(&shapes->params[i]);
    free(shapes->params);
    *shapes = (ks_row_shapes){0};
}

size_t ks_first_journal_row(const ks_results *results)
{
    size_t file_rows = ks_results_file_of(results)->contents.row_count;
    size_t low = 0;
    for (size_t high = ks_results_contents(results)->row_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (ks_results_place(results, middle) < file_rows)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int ks_row_shapes_parts(const ks_results *results, size_t index)
{
    const ks_results_file *file = ks_results_file_of(results);
    bool is_known = file->launches && ks_results_place(results, index) < file->contents.row_count;
    return is_known ? 0 : KS_READ_LAUNCHES;
}

static void show_kernels(ks_row_shapes *shapes, const ks_results *results, const ks_row *row)
{
    const ks_launch_reader *old = ks_results_file_of(results)->launches;
    shapes->longest_kernel =
        KS_MAX(shapes->longest_kernel, old ? ks_launch_reader_longest(old) : 0);
    for (size_t i = 0; i < row->launch_count; i++)
        shapes->longest_kernel = KS_MAX(shapes->longest_kernel, strlen(row->launches[i].kernel));
}

bool ks_row_shapes_show(ks_row_shapes *shapes, const ks_results *results, const ks_row *row)
{
    size_t longest = shapes->longest_kernel;
    show_kernels(shapes, results, row);
    bool has_grown = shapes->longest_kernel > longest;
    for (size_t i = 0; i < row->param_count; i++)
        has_grown = ks_value_writer_show(&shapes->params[i], row->params[i]) || has_grown;
    return has_grown;
}

bool ks_row_shapes_survey(ks_row_shapes *shapes, ks_results *results, const atomic_bool *cancelled,
                          ks_error *err)
{
    const ks_results_file *old = ks_results_file_of(results);
    size_t first = old->launches ? ks_first_journal_row(results) : 0;
    size_t end = ks_results_contents(results)->row_count;
    size_t stride = (end - first) / SAMPLES;
    shapes->is_guess = !shapes->is_outgrown && stride > SAMPLE_ROWS && (old->launches || !old->h5);
    shapes->is_outgrown = false;
    for (size_t i = first; i < end; i++) {
        if (shapes->is_guess && (i - first) % stride >= SAMPLE_ROWS)
            continue;
        ks_row row;
        if (cancelled && *cancelled)
            return ks_fail(err, KS_STOPPED, "the build was given up");
        if (!ks_results_columns(results, i, 0, ks_row_shapes_parts(results, i), &row, err))
            return false;
        ks_row_shapes_show(shapes, results, &row);
    }
    if (!old->launches || old->contents.row_count == 0)
        return true;
    show_kernels(shapes, results, &(ks_row){0});
    for (size_t i = 0; i < shapes->param_count; i++)
        if (i < old->contents.manifest.param_count)
            ks_value_writer_show_column(&shapes->params[i], ks_variant_param(old->variants, i));
        else
            ks_value_writer_show(&shapes->params[i], ks_float(NAN));
    return ks_h5_ok(old->h5, err);
}

ks_row_writer *ks_row_writer_create(ks_h5 *file, ks_keep keep, const ks_contents *contents,
                                    ks_row_shapes *shapes, ks_scorer *scorer)
{
    ks_row_writer *writer = ks_alloc(1, sizeof *writer);
    *writer = (ks_row_writer){.file = file, .keep = keep, .scorer = scorer, .shapes = shapes};
    ks_h5_size rows = {contents->row_count, keep == KS_KEEP_ALL};
    writer->texts = ks_text_writer_create(
        file, (ks_h5_size){USUAL_TEXTS * rows.expected, keep != KS_KEEP_NOTHING});
    if (keep == KS_KEEP_TEXTS) {
        ks_variants_drop(file);
        ks_launches_drop(file);
    }
    writer->variants = ks_variant_writer_create(file, &contents->manifest, rows, shapes->params,
                                                scorer, &writer->arena);
    writer->launches = ks_launch_writer_create(file, rows, shapes->longest_kernel, &writer->arena);
    return writer;
}

void ks_row_writer_close(ks_row_writer *writer)
{
    ks_text_writer_close(writer->texts);
    ks_arena_free(&writer->arena);
    free(writer);
}

static bool is_kept(const ks_row_source *source, size_t index)
{
    return !source->kept || ks_index_set_has(source->kept, source->first_row + index);
}

static bool all_is_well(const ks_row_writer *writer, const ks_row_source *source, ks_error *err)
{
    const ks_h5 *old = ks_results_file_of(source->results)->h5;
    return (!old || ks_h5_ok(old, err)) && ks_h5_ok(writer->file, err);
}

static bool read_row(ks_row_writer *writer, const ks_row_source *source, size_t index,
                     ks_column_set columns, int parts, ks_row *row, ks_error *err)
{
    if (!ks_results_columns(source->results, index, columns, parts, row, err))
        return false;
    if (source->order) {
        ks_renumber_row(source->order, row);
        row->device = source->devices[row->device];
        row->run = source->runs[row->run];
        row->metrics = ks_scorer_metrics(writer->scorer, row);
    }
    return true;
}

/* How many rows from `index` are kept, and lie together in the file. */
static size_t run_at(const ks_row_source *source, size_t index, size_t end)
{
    size_t place = ks_results_place(source->results, index);
    size_t count = 0;
    while (count < MOST_RUN_ROWS && index + count < end && is_kept(source, index + count) &&
           ks_results_place(source->results, index + count) == place + count)
        count++;
    return count;
}

static void copy_texts(ks_row_writer *writer, const ks_row_source *source, size_t end)
{
    const ks_results_file *old = ks_results_file_of(source->results);
    ks_index_set used = ks_index_set_empty(ks_h5_column_length(old->texts.offsets));
    for (size_t i = 0, count = 0; i < end && all_is_well(writer, source, NULL);
         i += KS_MAX(count, 1)) {
        count = run_at(source, i, end);
        ks_variant_mark_texts(old->variants, ks_results_place(source->results, i), count, &used);
    }
    ks_text_writer_copy(writer->texts, &old->texts, used);
}

/* A row that replaces another mostly has the same source and PTX. */
static void recall_replaced_texts(ks_row_writer *writer, const ks_row_source *source, size_t end)
{
    const ks_results_file *old = ks_results_file_of(source->results);
    bool has_replaced = end < old->contents.row_count;
    ks_index_set freed =
        ks_index_set_empty(has_replaced ? ks_h5_column_length(old->texts.offsets) : 0);
    for (size_t i = 0, next = 0; has_replaced && i <= end && all_is_well(writer, source, NULL);
         i++) {
        size_t place = i < end ? ks_results_place(source->results, i) : old->contents.row_count;
        for (; next < place && all_is_well(writer, source, NULL); next++)
            ks_variant_mark_texts(old->variants, next, 1, &freed);
        next = place + 1;
    }
    ks_text_writer_recall(writer->texts, &old->texts, &freed);
    ks_index_set_free(&freed);
}

static bool copy_rows(ks_row_writer *writer, const ks_row_source *source, size_t end, ks_error *err)
{
    const ks_results_file *old = ks_results_file_of(source->results);
    ks_column_set columns = KS_COLUMN(run) | ks_scorer_columns(writer->scorer);
    for (size_t i = 0, count = 0; i < end && all_is_well(writer, source, NULL);
         i += KS_MAX(count, 1)) {
        count = run_at(source, i, end);
        for (size_t n = i; n < i + count; n++) {
            ks_row row;
            if (!read_row(writer, source, n, columns, old->launches ? 0 : KS_READ_LAUNCHES, &row,
                          err))
                return false;
            ks_variant_writer_complete(writer->variants, &row);
            if (!old->launches)
                ks_launch_writer_add(writer->launches, &row);
        }
        size_t place = ks_results_place(source->results, i);
        if (count > 0)
            ks_variant_writer_copy(writer->variants, old->variants, place, count, writer->texts);
        if (count > 0 && old->launches)
            ks_launch_writer_copy(writer->launches, old->launches, place, count);
    }
    return true;
}

static bool add_file_rows(ks_row_writer *writer, const ks_row_source *source, size_t end,
                          ks_error *err)
{
    if (writer->keep == KS_KEEP_NOTHING)
        copy_texts(writer, source, end);
    else if (end < ks_results_contents(source->results)->row_count)
        recall_replaced_texts(writer, source, end);
    bool ok = writer->keep == KS_KEEP_ALL || copy_rows(writer, source, end, err);
    ks_text_writer_end_copy(writer->texts);
    return ok;
}

bool ks_row_writer_add(ks_row_writer *writer, const ks_row_source *source, ks_error *err)
{
    size_t first = ks_first_journal_row(source->results);
    if (!all_is_well(writer, source, err) ||
        (ks_results_file_of(source->results)->h5 && !add_file_rows(writer, source, first, err)))
        return false;
    size_t count = ks_results_contents(source->results)->row_count;
    for (size_t i = first; i < count && all_is_well(writer, source, NULL); i++) {
        if (!is_kept(source, i))
            continue;
        ks_row row;
        if (!read_row(writer, source, i, KS_ALL_COLUMNS, KS_READ_ALL, &row, err))
            return false;
        ks_row_shapes *shapes = writer->shapes;
        if (shapes->is_guess && ks_row_shapes_show(shapes, source->results, &row)) {
            shapes->is_outgrown = true;
            ks_h5_decline(writer->file);
            break;
        }
        ks_variant_writer_add(writer->variants, &row, writer->texts);
        ks_launch_writer_add(writer->launches, &row);
    }
    return all_is_well(writer, source, err);
}
