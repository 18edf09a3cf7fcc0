/* KTT's own JSON. An entry has a "computation result" for each launch that its variant made. */
#include "formats/import/ktt_kernel.h"

#include <math.h>
#include <string.h>

static const ks_ktt_keys ktt_keys = {"RegistersCount", "LocalMemorySize", "PrivateMemorySize",
                                     "GlobalSize",     "LocalSize",       {"X", "Y", "Z"}};

static bool read_header(ks_tuner_header *header, ks_error *err)
{
    const json_t *metadata = json_object_get(header->keys, "Metadata");
    const char *api = ks_tuner_text(metadata, "ComputeApi");
    const char *unit = ks_tuner_text(metadata, "TimeUnit");
    header->device = ks_tuner_text(metadata, "Device");
    header->timestamp = ks_tuner_text(metadata, "Timestamp");
    header->is_by_ktt = true;
    header->is_opencl = api && strcmp(api, "OpenCL") == 0;
    if (!unit)
        return ks_fail(err, KS_BAD_INPUT,
                       "it does not say what its times are in; KTT writes that as "
                       "\"Metadata\": {\"TimeUnit\": \"Microseconds\"}, say");
    return ks_read_time_unit(unit, &header->time_unit, err);
}

static bool read_params(const json_t *pairs, ks_tuner_entry *entry, ks_error *err)
{
    if (!json_is_array(pairs))
        return ks_fail(err, KS_BAD_INPUT, "it has no list 'Configuration'");
    for (size_t i = 0; i < json_array_size(pairs); i++) {
        const json_t *pair = json_array_get(pairs, i);
        const char *name = ks_tuner_text(pair, "Name");
        const char *type = ks_tuner_text(pair, "ValueType");
        if (!name || json_object_set(entry->params, name, json_object_get(pair, "Value")) != 0)
            return ks_fail(err, KS_BAD_INPUT,
                           "item %zu of its 'Configuration' needs a 'Name' and a 'Value'", i + 1);
        if (type && strcmp(type, "String") == 0)
            json_object_set(entry->texts, name, json_true());
    }
    return true;
}

/* How the values of several launches make one. */
typedef enum { MEAN, SUM, MOST, LEAST } rollup;

/* The counters of newer GPUs say it in their names; the older ones count in integers. */
static rollup rollup_of(const char *name, const char *type)
{
    const char *ending = strrchr(name, '.');
    if (!ending)
        return type && strstr(type, "Int") ? SUM : MEAN;
    if (strcmp(ending, ".sum") == 0)
        return SUM;
    return strcmp(ending, ".max") == 0 ? MOST : strcmp(ending, ".min") == 0 ? LEAST : MEAN;
}

/* The measurements of an entry's launches so far. A mean is weighted by their times. */
typedef struct {
    json_t *values, *weights;
} totals;

static void add_value(totals so_far, const char *name, const json_t *json, rollup how,
                      double weight)
{
    double value = ks_tuner_number(json);
    if (!isfinite(value))
        return;
    double old = ks_tuner_number(json_object_get(so_far.values, name));
    double whole = json_number_value(json_object_get(so_far.weights, name)) + weight;
    const double joined[] = {[MEAN] = whole > 0 ? old + (value - old) * weight / whole : value,
                             [SUM] = old + value,
                             [MOST] = fmax(old, value),
                             [LEAST] = fmin(old, value)};
    json_object_set_new(so_far.values, name, json_real(isnan(old) ? value : joined[how]));
    json_object_set_new(so_far.weights, name, json_real(whole));
}

static void add_measurements(totals so_far, const json_t *launch, double time_ms)
{
    static const char *const levels[] = {"PowerUsage",      "Temperature", "SMFrequency",
                                         "MemoryFrequency", "FanSpeed",    "DurationStdev"};
    const json_t *counters = json_object_get(json_object_get(launch, "ProfilingData"), "Counters");
    for (size_t i = 0; i < json_array_size(counters); i++) {
        const json_t *counter = json_array_get(counters, i);
        const char *name = ks_tuner_text(counter, "Name");
        if (name)
            add_value(so_far, name, json_object_get(counter, "Value"),
                      rollup_of(name, ks_tuner_text(counter, "Type")), time_ms);
    }
    add_value(so_far, "EnergyConsumption", json_object_get(launch, "EnergyConsumption"), SUM, 0);
    for (size_t i = 0; i < KS_COUNT(levels); i++)
        add_value(so_far, levels[i], json_object_get(launch, levels[i]), MEAN, time_ms);
}

/* The launches of one function make one step, as a repeated step of a job does. */
static ks_row_launch *step_of(const ks_tuner_header *header, const json_t *launch,
                              ks_row_launch *steps, size_t *count)
{
    const char *name = ks_tuner_text(launch, "KernelFunction");
    for (size_t i = 0; i < *count; i++)
        if (strcmp(steps[i].kernel, name ? name : "") == 0)
            return &steps[i];
    ks_row_launch *step = &steps[*count];
    *step = ks_row_launch_empty();
    step->kernel = name ? name : "";
    step->step = (int32_t)(*count)++;
    step->count = 0;
    step->time_ms = 0;
    memset(step->cluster, 0, sizeof step->cluster);
    ks_ktt_read_geometry(header, launch, &ktt_keys, step->grid, step->block);
    return step;
}

static void read_launches(const ks_tuner_header *header, const json_t *launches,
                          ks_tuner_entry *entry)
{
    ks_row *row = &entry->row;
    ks_row_launch *steps = ks_arena_alloc(entry->arena, json_array_size(launches), sizeof *steps);
    totals so_far = {entry->measured, json_object()};
    for (size_t i = 0; i < json_array_size(launches); i++) {
        const json_t *launch = json_array_get(launches, i);
        double time_ms = ks_tuner_ms(launch, "Duration", header->time_unit);
        ks_row_launch *step = step_of(header, launch, steps, &row->launch_count);
        step->count++;
        step->time_ms += row->status == KS_STATUS_OK ? time_ms : NAN;
        ks_ktt_add_resources(json_object_get(launch, "CompilationData"), &ktt_keys, row);
        add_measurements(so_far, launch, fmax(time_ms, 0));
    }
    json_decref(so_far.weights);
    row->launches = steps;
    ks_ktt_read_geometry(header, json_array_get(launches, 0), &ktt_keys, row->grid, row->block);
}

static void read_durations(const json_t *json, ks_unit unit, ks_tuner_entry *entry)
{
    double time_ms = ks_tuner_ms(json, "TotalDuration", unit);
    if (!json_object_get(json, "TotalDuration"))
        for (size_t i = 0; i < entry->row.launch_count; i++)
            time_ms = (i > 0 ? time_ms : 0) + entry->row.launches[i].time_ms;
    if (isfinite(time_ms))
        json_array_append_new(entry->samples, json_real(time_ms));
    entry->benchmark_ms = time_ms;
    entry->verify_ms = ks_tuner_ms(json, "ValidationOverhead", unit);
    double rest_ms = ks_tuner_ms(json, "TotalOverhead", unit) - fmax(entry->verify_ms, 0);
    /* Before version 2.2, compiling is what the other overheads leave, as KTT's converter has it.
     */
    entry->compile_ms = json_object_get(json, "CompilationOverhead")
                            ? ks_tuner_ms(json, "CompilationOverhead", unit)
                            : rest_ms - fmax(ks_tuner_ms(json, "DataMovementOverhead", unit), 0) -
                                  fmax(ks_tuner_ms(json, "SearcherOverhead", unit), 0);
    entry->overhead_ms = fmax(rest_ms - fmax(entry->compile_ms, 0), 0);
}

static bool read_entry(ks_tuner_header *header, json_t *json, ks_tuner_entry *entry, ks_error *err)
{
    if (!read_params(json_object_get(json, "Configuration"), entry, err))
        return false;
    entry->reason = ks_tuner_text(json, "Status");
    entry->row.status = ks_tuner_status(entry->reason);
    if (entry->row.status == KS_STATUS_COUNT)
        return ks_fail(err, KS_BAD_INPUT,
                       "its 'Status' must be Ok, DeviceLimitsExceeded, CompilationFailed, "
                       "ComputationFailed or ValidationFailed");
    entry->kernel = ks_tuner_text(json, "KernelName");
    entry->timestamp = ks_tuner_text(json, "Timestamp");
    entry->is_blank =
        entry->row.status != KS_STATUS_OK && !entry->kernel && json_object_size(entry->params) == 0;

    read_launches(header, json_object_get(json, "ComputationResults"), entry);
    read_durations(json, header->time_unit, entry);
    return true;
}

const ks_tuner_reader ks_ktt_reader = {"KTT file", "Results", read_header, read_entry};
