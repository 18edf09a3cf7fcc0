#include "cli/overview_json.h"

#include "base/json.h"
#include "cli/display.h"
#include "cli/row_steps.h"
#include "store/tables.h"

#include <math.h>

static json_t *null_or_escaped(ks_value value)
{
    if (value.kind == KS_FLOAT)
        return json_null();
    ks_arena arena = {0};
    json_t *json = json_string(ks_valid_utf8(&arena, value.s));
    ks_arena_free(&arena);
    return json;
}

json_t *ks_json_value(ks_value value)
{
    return ks_json_of(value, null_or_escaped);
}

static json_t *text_of(const char *text)
{
    return text ? ks_json_value(ks_string(text)) : json_null();
}

static void set(json_t *object, const char *name, json_t *value)
{
    json_t *key = text_of(name);
    json_object_set_new(object, json_string_value(key), value);
    json_decref(key);
}

static json_t *count_of(size_t count)
{
    return json_integer((json_int_t)count);
}

static json_t *item_of(ks_table_id table, const void *item)
{
    ks_arena arena = {0};
    json_t *object = json_object();
    for (const ks_field *field = ks_tables[table].fields; field->name; field++)
        set(object, field->name, ks_json_value(ks_field_get(field, item, &arena)));
    ks_arena_free(&arena);
    return object;
}

static json_t *table_of(ks_table_id table, const ks_contents *contents)
{
    json_t *list = json_array();
    for (size_t i = 0; i < ks_table_count(table, contents); i++)
        json_array_append_new(list, item_of(table, ks_table_item(table, contents, i)));
    return list;
}

json_t *ks_json_file(const ks_overview *overview)
{
    const ks_contents *contents = overview->contents;
    return json_pack("{so so so sb so}", "file", text_of(overview->path), "name",
                     text_of(contents->manifest.name), "kernel", text_of(contents->manifest.kernel),
                     "complete", contents->complete, "objectives",
                     table_of(KS_TABLE_OBJECTIVES, contents));
}

static json_t *column_of(const ks_column *column, const ks_row *row)
{
    ks_value lanes[3] = {0};
    for (size_t lane = 0; lane < column->lanes; lane++)
        lanes[lane] = ks_column_value(column, lane, row);
    if (column->type == KS_COLUMN_FLAG)
        return json_boolean(lanes[0].i);
    return ks_json_value(column->lanes > 1 ? ks_list(lanes, column->lanes) : lanes[0]);
}

static json_t *params_of(const ks_manifest *manifest, const ks_value *values)
{
    json_t *params = json_object();
    for (size_t i = 0; i < manifest->param_count; i++)
        if (!ks_is_absent(values[i]))
            set(params, manifest->params[i].name, ks_json_value(values[i]));
    return params;
}

static json_t *shape_of(const int64_t *size)
{
    return json_pack("[III]", (json_int_t)size[0], (json_int_t)size[1], (json_int_t)size[2]);
}

static json_t *step_of(const ks_row_launch *step, bool is_solutions)
{
    bool is_function = ks_is_function_step(step);
    json_t *object = json_pack("{si so sb sI}", "step", step->step, "kernel", text_of(step->kernel),
                               "is_function", is_function, "count", (json_int_t)step->count);
    set(object, "grid", is_function ? json_null() : shape_of(step->grid));
    set(object, "block", is_function || step->block[0] < 0 ? json_null() : shape_of(step->block));
    set(object, "cluster", step->cluster[0] > 0 ? shape_of(step->cluster) : json_null());
    set(object, "shared_bytes",
        step->shared_bytes < 0 ? json_null() : json_integer(step->shared_bytes));
    set(object, "cooperative", json_boolean(step->cooperative));
    set(object, "time_ms", ks_json_value(ks_float(step->time_ms)));
    if (is_solutions)
        set(object, "own", json_boolean(step->own > 0));
    return object;
}

/* What a list of many rows leaves out, since it is slow to read. */
static bool add_details(ks_overview *overview, size_t index, json_t *object, ks_error *err)
{
    ks_row row;
    ks_row_toolchain toolchain;
    if (!ks_results_row(overview->results, index, KS_READ_LAUNCHES, &row, err) ||
        !ks_row_toolchain_read(overview->results, index, &row, &overview->arena, &toolchain, err))
        return false;
    json_t *steps = json_array();
    for (size_t i = 0; i < row.launch_count; i++)
        json_array_append_new(steps, step_of(&row.launches[i], !isnan(row.own_share)));
    set(object, "launches", steps);
    set(object, "compiler", text_of(toolchain.compiler[0] ? toolchain.compiler : NULL));
    json_t *options = json_array();
    if (toolchain.arch[0])
        json_array_append_new(
            options, text_of(ks_arena_format(&overview->arena, "-arch=%s", toolchain.arch)));
    for (size_t i = 0; i < toolchain.tuned_options.count; i++)
        json_array_append_new(options, text_of(toolchain.tuned_options.items[i]));
    set(object, "options", options);
    return true;
}

json_t *ks_json_row(ks_overview *overview, size_t index, bool whole, ks_error *err)
{
    const ks_manifest *manifest = &overview->contents->manifest;
    ks_row row;
    if (!ks_results_row(overview->results, index, whole ? KS_READ_SAMPLES : 0, &row, err))
        return NULL;
    json_t *object = json_object();
    set(object, "row", count_of(index));
    const ks_device_info *device = row.device < 0 ? NULL : &overview->contents->devices[row.device];
    set(object, "workload_name", text_of(manifest->workloads[row.workload].name));
    set(object, "device_name", device ? text_of(device->name) : json_null());
    set(object, "device_kind", device ? text_of(device->kind) : json_null());
    set(object, "params", params_of(manifest, row.params));
    json_t *metrics = json_object();
    for (size_t i = 0; i < row.metric_count; i++)
        set(metrics, manifest->metrics[i].name, ks_json_value(ks_float(row.metrics[i])));
    set(object, "metrics", metrics);
    for (size_t i = 0; i < KS_COLUMN_COUNT; i++)
        set(object, ks_columns[i].name, column_of(&ks_columns[i], &row));
    if (whole) {
        json_t *list = json_array();
        for (size_t i = 0; i < row.sample_count; i++)
            json_array_append_new(list, ks_json_value(ks_float(row.samples_ms[i])));
        set(object, "samples_ms", list);
    }
    if (!whole || add_details(overview, index, object, err))
        return object;
    json_decref(object);
    return NULL;
}

json_t *ks_json_winner(ks_overview *overview, const ks_group *group, ks_error *err)
{
    const ks_manifest *manifest = &overview->contents->manifest;
    const ks_winner *winner = &group->winner;
    json_t *object = ks_json_row(overview, (size_t)winner->row, false, err);
    if (!object || !add_details(overview, (size_t)winner->row, object, err)) {
        json_decref(object);
        return NULL;
    }
    json_t *constants = json_object();
    for (size_t i = 0; i < manifest->constant_count; i++)
        set(constants, manifest->constants[i].name,
            ks_json_value(manifest->workloads[winner->workload].constants[i]));
    set(object, "constants", constants);
    set(object, "final", winner->final ? item_of(KS_TABLE_FINALS, winner->final) : json_null());
    json_t *ties = json_array();
    for (const ks_final *tie = NULL; (tie = ks_overview_next_tie(overview, group, tie));) {
        json_t *item = item_of(KS_TABLE_FINALS, tie);
        set(item, "params", params_of(manifest, tie->params));
        json_array_append_new(ties, item);
    }
    set(object, "ties", ties);
    return object;
}

static json_t *failures_of(const ks_overview *overview)
{
    json_t *list = json_array();
    for (size_t i = 0; i < overview->failure_count; i++) {
        const ks_failure *failure = &overview->failures[i];
        json_array_append_new(
            list, json_pack("{ss so so so}", "status", ks_status_names[failure->status], "count",
                            count_of(failure->count), "example_row", count_of(failure->example_row),
                            "reason", text_of(failure->reason)));
    }
    return list;
}

json_t *ks_json_overview(ks_overview *overview, ks_error *err)
{
    json_t *object = ks_json_file(overview);
    set(object, "rows", count_of(overview->contents->row_count));
    json_t *counts = json_object();
    for (size_t status = 0; status < KS_STATUS_COUNT; status++)
        set(counts, ks_status_names[status], count_of(overview->by_status[status]));
    set(object, "counts", counts);
    set(object, "verified", count_of(overview->verified));
    set(object, "throttled", count_of(overview->throttled));
    json_t *best = json_array();
    set(object, "best", best);
    for (size_t i = 0; i < overview->group_count; i++) {
        if (overview->groups[i].winner.row >= 0 &&
            json_array_append_new(best, ks_json_winner(overview, &overview->groups[i], err)) != 0) {
            json_decref(object);
            return NULL;
        }
    }
    set(object, "failures", failures_of(overview));
    set(object, "workloads", table_of(KS_TABLE_WORKLOADS, overview->contents));
    set(object, "devices", table_of(KS_TABLE_DEVICES, overview->contents));
    set(object, "runs", table_of(KS_TABLE_RUNS, overview->contents));
    set(object, "ranks", table_of(KS_TABLE_RANKS, overview->contents));
    return object;
}

bool ks_json_print(json_t *json)
{
    if (!json)
        return false;
    json_dumpf(json, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII);
    putchar('\n');
    json_decref(json);
    return true;
}
