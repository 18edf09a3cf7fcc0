/* A Kernel Tuner cache, which it can replay (simulation_mode) or go on tuning from. */
#include "formats/export/tuner_common.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The problem's size as JSON, if all its axes are whole numbers that no parameter changes. */
static void note_problem_size(ks_writer *writer, ks_export_row *item)
{
    ks_buf size = {0};
    ks_emit_open(&size, NULL, '[');
    ks_row no_params = {.workload = item->row.workload};
    bool known = *item->manifest->problem_size[0];
    for (size_t axis = 0; known && axis < 3 && *item->manifest->problem_size[axis]; axis++) {
        ks_error ignored;
        ks_value value = ks_float(NAN);
        const ks_expr *expr =
            ks_scorer_parse(item->scorer, item->manifest->problem_size[axis], &ignored);
        known = expr && ks_scorer_eval(item->scorer, expr, &no_params, "", &value, &ignored) &&
                fabs(ks_value_number(value)) < 0x1p62;
        ks_emit_value(&size, NULL, ks_int(known ? (int64_t)ceil(ks_value_number(value)) : 0));
    }
    ks_emit_close(&size, ']');
    ks_note_set_text(writer->notes, "problem_size", known ? size.data : "");
    ks_buf_free(&size);
}

/* Notes each parameter's values, as JSON texts in the order met. */
static bool survey(ks_writer *writer, ks_export_row *item, ks_error *err)
{
    if (!ks_tuner_survey(writer, item, err))
        return false;
    if (!json_object_get(writer->notes, "problem_size"))
        note_problem_size(writer, item);
    ks_buf text = {0};
    for (size_t i = 0; i < item->manifest->param_count; i++) {
        ks_buf_truncate(&text, 0);
        ks_emit_value(&text, NULL, item->row.params[i]);
        ks_note_count(ks_note(ks_note(writer->notes, "params"), item->manifest->params[i].name),
                      text.data);
    }
    ks_buf_free(&text);
    return true;
}

static int compare_values(const void *left, const void *right)
{
    const char *a = *(const char *const *)left;
    const char *b = *(const char *const *)right;
    double difference = strtod(a, NULL) - strtod(b, NULL);
    return difference != 0 ? (difference > 0) - (difference < 0) : strcmp(a, b);
}

/* In order, since strategies take neighbours in the list for neighbours in the space. */
static void add_values(ks_writer *writer, const char *name, json_t *values)
{
    const char **texts = ks_arena_alloc(&writer->arena, json_object_size(values), sizeof *texts);
    size_t count = 0;
    for (void *at = json_object_iter(values); at; at = json_object_iter_next(values, at))
        texts[count++] = json_object_iter_key(at);
    qsort(texts, count, sizeof *texts, compare_values);
    ks_emit_open(&writer->out, name, '[');
    for (size_t i = 0; i < count; i++)
        ks_buf_printf(&writer->out, "%s%s", i ? ", " : "", texts[i]);
    ks_emit_close(&writer->out, ']');
}

static void begin(ks_writer *writer)
{
    ks_buf *out = &writer->out;
    json_t *notes = writer->notes;
    json_t *params = ks_note(notes, "params");
    ks_emit_open(out, NULL, '{');
    ks_emit_text(out, "device_name", ks_note_text(notes, "device"));
    ks_emit_text(out, "kernel_name", ks_note_text(notes, "kernel"));
    /* Kernel Tuner checks the size only when it is there. */
    if (*ks_note_text(notes, "problem_size"))
        ks_buf_printf(out, ", \"problem_size\": %s", ks_note_text(notes, "problem_size"));
    ks_emit_open(out, "tune_params_keys", '[');
    for (void *at = json_object_iter(params); at; at = json_object_iter_next(params, at))
        ks_emit_text(out, NULL, json_object_iter_key(at));
    ks_emit_close(out, ']');
    ks_emit_open(out, "tune_params", '{');
    for (void *at = json_object_iter(params); at; at = json_object_iter_next(params, at))
        add_values(writer, json_object_iter_key(at), json_object_iter_value(at));
    ks_emit_close(out, '}');
    /* Versions that know only one objective write its name, and so their readers expect that. */
    json_t *objectives = ks_note(notes, "objectives");
    if (json_object_size(objectives) == 1)
        ks_emit_text(out, "objective", json_object_iter_key(json_object_iter(objectives)));
    else
        ks_emit_objectives(out, "objective", writer);
    ks_emit_directions(out, writer);
    ks_emit_open(out, "cache", '{');
}

/* The values as Python's str() spells them, in the header's order, with commas between. */
static void add_key(ks_buf *key, json_t *params, const ks_export_row *item)
{
    for (void *at = json_object_iter(params); at; at = json_object_iter_next(params, at)) {
        ks_buf_add_text(key, at == json_object_iter(params) ? "" : ",");
        for (size_t i = 0; i < item->manifest->param_count; i++) {
            ks_value value = item->row.params[i];
            value = ks_param_is_absent(value) ? ks_string("None") : value;
            if (strcmp(item->manifest->params[i].name, json_object_iter_key(at)) == 0)
                ks_value_print(key, value.kind == KS_BOOL ? ks_string(value.i ? "True" : "False")
                                                          : value);
        }
    }
}

static bool write_row(ks_writer *writer, ks_export_row *item, ks_error *err)
{
    ks_buf *out = &writer->out;
    const ks_row *row = &item->row;
    ks_buf key = {0};
    add_key(&key, ks_note(writer->notes, "params"), item);
    ks_buf_add_text(out, writer->rows > 0 ? ",\n" : "\n");
    ks_emit_open(out, ks_buf_text(&key), '{');
    ks_buf_free(&key);

    ks_named_values measured = ks_tuner_measurements(item);
    for (size_t i = 0; i < item->manifest->param_count; i++)
        ks_emit_value(out, item->manifest->params[i].name, row->params[i]);
    ks_emit_members(out, measured);
    if (row->status == KS_STATUS_OK)
        ks_emit_value(out, "times", ks_sample_list(item));
    else
        ks_emit_value(out, "__error__", measured.items[0].value);
    ks_emit_duration(out, "compile_time", row->compile_ms);
    ks_emit_duration(out, "verification_time", 0);
    ks_emit_duration(out, "benchmark_time", row->run_ms);
    ks_emit_duration(out, "strategy_time", 0);
    ks_emit_duration(out, "framework_time", 0);
    ks_emit_timestamp(out, row);
    bool ok = ks_emit_terms(out, item, err);
    ks_emit_close(out, '}');
    return ok;
}

/* Kernel Tuner knows a closed cache by exactly this ending. */
static void end(ks_writer *writer)
{
    ks_buf_add_text(&writer->out, "}\n}\n");
}

const ks_format_kind ks_kernel_tuner_format = {
    .name = "kernel-tuner",
    .has_samples = true,
    .unique = KS_UNIQUE_VARIANT,
    .unfit = ks_tuner_unfit,
    .survey = survey,
    .begin = begin,
    .row = write_row,
    .end = end,
};
