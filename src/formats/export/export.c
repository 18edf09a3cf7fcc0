#include "formats/export/export.h"

#include "base/map.h"
#include "base/suggest.h"
#include "formats/export/destination.h"
#include "formats/export/line_source.h"
#include "language/cuda/nvrtc_build.h"

#include <string.h>

extern const ks_format_kind ks_csv_format, ks_jsonl_format, ks_t4_format, ks_kernel_tuner_format,
    ks_ptx_pairs_format, ks_sass_pairs_format, ks_chat_format, ks_card_format;

static const ks_format_kind *const formats[] = {
    &ks_csv_format,       &ks_jsonl_format,      &ks_t4_format,   &ks_kernel_tuner_format,
    &ks_ptx_pairs_format, &ks_sass_pairs_format, &ks_chat_format, &ks_card_format,
};

typedef struct {
    const ks_export_options *options;
    ks_export_report *report;
    ks_row_filter *rows;
    ks_line_queue *lines; /* of both sides, so that the test rows repeat none of the others */
    ks_export_totals totals;
    ks_structure_sides allowed; /* with --unique structure and a split */
    ks_map training_inputs;     /* the same; sources of two structures may give one input */
    ks_writer writers[2];
    ks_destination *outputs[2];
    size_t output_count;
    ks_side side; /* at hand */
} exporter;

const ks_format_kind *ks_format_find(const char *name, ks_error *err)
{
    const char *names[KS_COUNT(formats)];
    for (size_t i = 0; i < KS_COUNT(formats); i++) {
        names[i] = formats[i]->name;
        if (strcmp(name, names[i]) == 0)
            return formats[i];
    }
    ks_error_set(err, KS_BAD_INPUT, "unknown format '%s'", name);
    ks_error_suggest(err, name, names, KS_COUNT(names));
    return NULL;
}

static bool leave_out(ks_export_report *report, const char *why)
{
    size_t i = 0;
    while (i < report->reason_count && i + 1 < KS_MAX_REASONS && report->left_out[i].why != why)
        i++;
    report->reason_count = KS_MAX(report->reason_count, i + 1);
    report->left_out[i].why = why;
    report->left_out[i].rows++;
    return true;
}

static size_t output_at_hand(const exporter *e)
{
    return e->output_count > 1 ? e->side : 0;
}

static bool pass_on_lines(exporter *e, bool ends_file, ks_error *err)
{
    size_t output = output_at_hand(e);
    for (ks_line line; ks_line_queue_next(e->lines, ends_file, &line, err);) {
        if (line.kind == KS_LINE_NONE)
            return true;
        e->report->duplicates += line.kind == KS_LINE_REPEATED;
        if (line.kind == KS_LINE_REFUSED)
            leave_out(e->report, line.refusal);
        if (line.kind != KS_LINE_READY)
            continue;
        e->report->recompiled += line.was_checked;
        e->totals.rows[e->side]++;
        e->writers[output].rows++;
        if (!ks_destination_write(e->outputs[output], line.text, err))
            break;
    }
    return false;
}

static bool belongs_to_other_side(const exporter *e, const ks_line_source *s)
{
    ks_side other = e->side == KS_SIDE_TRAIN ? KS_SIDE_TEST : KS_SIDE_TRAIN;
    for (size_t i = 0; i < s->structure_count; i++)
        if (ks_structure_is_on(&e->allowed, s->structures[i], other))
            return true;
    return false;
}

/* Whether a test pair has the input of a training pair. Those are written first. */
static bool repeats_input(exporter *e, const ks_line_source *s, bool *repeats, ks_error *err)
{
    ks_key input = {0};
    bool has_input = false;
    if (!s->kernel || !e->totals.split_by || e->options->unique != KS_UNIQUE_STRUCTURE)
        return true;
    if (!ks_line_source_key(KS_UNIQUE_PTX, s, &input, &has_input, err))
        return false;
    if (has_input && e->side == KS_SIDE_TRAIN)
        ks_map_put(&e->training_inputs, input, 0);
    else if (has_input)
        *repeats = ks_map_get(&e->training_inputs, input) != KS_ABSENT;
    return true;
}

static bool write_line(exporter *e, ks_line_source s, ks_error *err)
{
    if (e->totals.has_structures || e->options->unique == KS_UNIQUE_STRUCTURE)
        ks_line_source_find_structures(&s);
    ks_key key = {0};
    bool has_key = false;
    if (!ks_line_source_key(e->options->unique, &s, &key, &has_key, err))
        return false;
    bool crosses = belongs_to_other_side(e, &s);
    bool repeats = !crosses && has_key && ks_line_queue_has_written(e->lines, key);
    if (!crosses && !repeats && !repeats_input(e, &s, &repeats, err))
        return false;
    if (crosses || repeats) {
        ++*(crosses ? &e->report->crossings : &e->report->duplicates);
        return true;
    }
    ks_writer *writer = &e->writers[output_at_hand(e)];
    writer->kernels = s.kernels;
    writer->kernel = s.kernel;
    writer->left_out = NULL;
    writer->terms = (ks_line_terms){0};
    writer->starts_late = false;
    if (!e->options->format->row(writer, s.item, err))
        return false;
    if (writer->left_out)
        return leave_out(e->report, writer->left_out);
    e->report->late_starts += writer->starts_late;
    for (size_t i = 0; e->totals.has_structures && i < s.structure_count; i++)
        ks_structure_sides_add(&e->totals.structures, s.structures[i], e->side);
    ks_line_queue_add(e->lines, ks_buf_bytes(&writer->out), &writer->terms, has_key ? &key : NULL);
    ks_buf_truncate(&writer->out, 0);
    return pass_on_lines(e, false, err);
}

static bool write_row(void *context, ks_export_row *item, ks_error *err)
{
    exporter *e = context;
    if (item->unfit)
        return leave_out(e->report, item->unfit);
    bool is_by_kernel = e->options->format->is_by_kernel;
    if (!is_by_kernel && !e->totals.has_structures && e->options->unique != KS_UNIQUE_STRUCTURE)
        return write_line(e, (ks_line_source){.item = item}, err);
    ks_row_kernels kernels;
    bool ok = ks_row_kernels_of(item, &kernels, err);
    ks_line_source s = {.item = item, .kernels = &kernels};
    for (size_t i = 0; ok && i < (is_by_kernel ? kernels.count : 1); i++) {
        s.kernel = is_by_kernel ? &kernels.items[i] : NULL;
        ok = write_line(e, s, err);
    }
    return ok;
}

static bool end_file(void *context, ks_error *err)
{
    return pass_on_lines(context, true, err);
}

static bool survey_row(void *context, ks_export_row *item, ks_error *err)
{
    exporter *e = context;
    return item->unfit || e->options->format->survey(&e->writers[output_at_hand(e)], item, err);
}

static bool note_structures(void *context, ks_export_row *item, ks_error *err)
{
    exporter *e = context;
    ks_row_kernels kernels;
    if (item->unfit || !ks_row_kernels_of(item, &kernels, err))
        return item->unfit != NULL;
    ks_line_source s = {.item = item, .kernels = &kernels};
    ks_line_source_find_structures(&s);
    for (size_t i = 0; i < s.structure_count; i++)
        ks_structure_sides_add(&e->allowed, s.structures[i], e->side);
    return true;
}

static bool part_structures(exporter *e, ks_error *err)
{
    const ks_visitor visitor = {.visit = note_structures, .context = e};
    for (e->side = KS_SIDE_TRAIN; e->side <= KS_SIDE_TEST; e->side++)
        if (!ks_row_filter_walk(e->rows, e->side, visitor, err))
            return false;
    ks_structure_sides_part(&e->allowed, e->options->filter.test_fraction, e->options->filter.seed);
    return true;
}

/* For the steps that come before and after all rows. */
static bool write_part(exporter *e, size_t output, void (*step)(ks_writer *writer), ks_error *err)
{
    ks_writer *writer = &e->writers[output];
    if (step)
        step(writer);
    bool ok = ks_destination_write(e->outputs[output], ks_buf_bytes(&writer->out), err);
    ks_buf_truncate(&writer->out, 0);
    return ok;
}

static bool write_side(exporter *e, ks_side side, ks_error *err)
{
    const ks_format_kind *format = e->options->format;
    int parts = e->options->samples || format->has_samples ? KS_READ_SAMPLES : 0;
    e->side = side;
    return (!format->survey ||
            ks_row_filter_walk(e->rows, side, (ks_visitor){survey_row, e, 0, NULL}, err)) &&
           write_part(e, output_at_hand(e), format->begin, err) &&
           ks_row_filter_walk(e->rows, side, (ks_visitor){write_row, e, parts, end_file}, err);
}

static bool open_outputs(exporter *e, ks_error *err)
{
    const ks_export_options *options = e->options;
    for (size_t i = 0; i < e->output_count; i++) {
        e->writers[i] = (ks_writer){.texts = options->texts,
                                    .samples = options->samples,
                                    .totals = &e->totals,
                                    .notes = json_object()};
        if (e->output_count > 1)
            e->writers[i].side = i == KS_SIDE_TEST ? "test" : "training";
        if (!(e->outputs[i] = ks_destination_open(options->paths[i], err)))
            return false;
    }
    return e->output_count == 1 || !ks_destination_same_place(e->outputs[0], e->outputs[1]) ||
           ks_fail(err, KS_BAD_INPUT, "the two sides of a split need different outputs");
}

static bool write_outputs(exporter *e, ks_error *err)
{
    const ks_format_kind *format = e->options->format;
    bool is_split = e->totals.split_by != NULL;
    bool ok = open_outputs(e, err) &&
              (!is_split || e->options->unique != KS_UNIQUE_STRUCTURE || part_structures(e, err)) &&
              write_side(e, KS_SIDE_TRAIN, err) && (!is_split || write_side(e, KS_SIDE_TEST, err));
    for (size_t i = 0; ok && i < e->output_count; i++) {
        ok = write_part(e, i, format->end, err) && ks_destination_finish(e->outputs[i], err);
        e->report->rows[i] = e->writers[i].rows;
    }
    if (ok && e->report->rows[0] + e->report->rows[1] == 0 && e->report->reason_count > 0)
        return ks_fail(err, KS_FAILED, "no row is fit for the format %s", format->name);
    for (size_t i = 0; ok && i < e->output_count; i++)
        ok = ks_destination_commit(e->outputs[i], err);
    return ok;
}

/* A summary is still worth having on a machine that cannot resolve an #if. */
static bool has_nvrtc(void)
{
    ks_buf version = {0};
    ks_error ignored;
    bool loads = ks_nvrtc_identify(&version, &ignored);
    ks_buf_free(&version);
    return loads;
}

bool ks_export(const ks_export_options *options, ks_export_report *report, ks_error *err)
{
    *report = (ks_export_report){0};
    const ks_format_kind *format = options->format;
    ks_filter_options filter = options->filter;
    filter.unfit = options->rows_of->unfit;
    exporter e = {
        .options = options,
        .report = report,
        .lines = ks_line_queue_create(options->recompile, format->needs_sass, err),
        .totals.split_by = filter.test_fraction > 0 ? filter.split_by : NULL,
        .totals.has_structures = format->is_summary && has_nvrtc(),
        .output_count = options->paths[1] ? 2 : 1,
    };
    e.rows = e.lines ? ks_row_filter_create(&filter, err) : NULL;
    bool ok = e.rows && write_outputs(&e, err);
    ks_line_queue_destroy(e.lines);
    for (size_t i = 0; i < e.output_count; i++) {
        if (format->release)
            format->release(e.writers[i].own);
        ks_buf_free(&e.writers[i].out);
        ks_arena_free(&e.writers[i].arena);
        json_decref(e.writers[i].notes);
        ks_destination_close(e.outputs[i]);
    }
    ks_row_filter_destroy(e.rows);
    ks_structure_sides_free(&e.totals.structures);
    ks_structure_sides_free(&e.allowed);
    ks_map_free(&e.training_inputs);
    return ok;
}
