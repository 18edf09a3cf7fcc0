/* T4, the results format that several tuners share. */
#include "formats/import/ktt_kernel.h"
#include "formats/tuner_statuses.h"

#include <math.h>
#include <string.h>
#include <strings.h>

static const ks_ktt_keys ktt_keys = {"registers",   "local_memory_size", "private_memory_size",
                                     "global_size", "local_size",        {"x", "y", "z"}};

/* The schema has no metadata, so each tuner has its own keys. */
static const char *described(const json_t *keys, const char *key, const char *other_key)
{
    const json_t *metadata = json_object_get(keys, "metadata");
    const char *text = ks_tuner_text(metadata ? metadata : keys, key);
    return text || !other_key ? text : ks_tuner_text(metadata ? metadata : keys, other_key);
}

static bool says(const json_t *keys, const char *key, const char *word)
{
    const char *text = described(keys, key, NULL);
    return text && strcasecmp(text, word) == 0;
}

static bool read_header(ks_tuner_header *header, ks_error *err)
{
    const json_t *keys = header->keys;
    header->device = described(keys, "device_name", "device");
    header->kernel = described(keys, "kernel_name", NULL);
    header->timestamp = described(keys, "timestamp", NULL);
    header->problem_size = json_object_get(keys, "problem_size");
    header->directions = json_object_get(json_object_get(keys, "metadata"), KS_DIRECTIONS_KEY);
    header->is_by_ktt = says(keys, "autotuner", "KTT");
    header->is_opencl = says(keys, "compute_api", "OpenCL");
    return ks_read_time_unit(described(keys, "timeunit", NULL), &header->time_unit, err);
}

/* How well a measurement would do for the kernel's time. The weakest only tells the file's unit. */
typedef enum { NO_TIME, SOME_DURATION, TIMED_OBJECTIVE, KTT_DURATION, NAMED_TIME } claim;

static claim claim_of(const json_t *item, const ks_tuner_entry *entry)
{
    const char *name = ks_tuner_text(item, "name");
    if (!name || !json_object_get(item, "value"))
        return NO_TIME;
    if (strcasecmp(name, "time") == 0)
        return NAMED_TIME;
    if (strcmp(name, "TotalDuration") == 0)
        return KTT_DURATION;
    if (ks_unit_named(ks_tuner_text(item, "unit")).quantity != KS_TIME)
        return NO_TIME;
    return ks_tuner_aims_at(entry, name) ? TIMED_OBJECTIVE : SOME_DURATION;
}

static const json_t *find_time(const json_t *list, const ks_tuner_entry *entry, claim *best)
{
    const json_t *time = NULL;
    *best = NO_TIME;
    for (size_t i = 0; i < json_array_size(list); i++) {
        claim its = claim_of(json_array_get(list, i), entry);
        time = its > *best ? json_array_get(list, i) : time;
        *best = KS_MAX(*best, its);
    }
    return time;
}

/* What is no number stays as it is, since it may name a failure. */
static void add_converted(ks_tuner_entry *entry, const char *name, json_t *value, ks_unit from,
                          ks_unit to)
{
    double number = ks_unit_convert(ks_tuner_number(value), from, to);
    json_object_set_new(entry->measured, name,
                        isfinite(number) ? json_real(number) : json_incref(value));
}

/* It is kept in the first unit that the file gives it. */
static void add_measurement(ks_tuner_header *header, const json_t *item, ks_tuner_entry *entry)
{
    const char *name = json_string_value(json_object_get(item, "name"));
    const char *unit = ks_tuner_text(item, "unit");
    json_t *value = json_object_get(item, "value");
    if (!name || !value)
        return;
    if (unit && !json_object_get(header->units, name))
        json_object_set(header->units, name, json_object_get(item, "unit"));
    const char *kept = ks_tuner_text(header->units, name);
    if (unit && strcmp(unit, kept) != 0)
        add_converted(entry, name, value, ks_unit_named(unit), ks_unit_named(kept));
    else
        json_object_set(entry->measured, name, value);
}

static bool read_measurements(ks_tuner_header *header, const json_t *list, ks_tuner_entry *entry,
                              ks_error *err)
{
    claim kind = NO_TIME;
    const json_t *time = find_time(list, entry, &kind);
    json_t *value = json_object_get(time, "value");
    ks_unit unit = header->time_unit;
    if (isfinite(ks_tuner_number(value)) &&
        !ks_read_time_unit(ks_tuner_text(time, "unit"), &unit, err))
        return false;
    /* KTT's converter writes no metadata, and all its times are in the unit of this one. */
    if (!described(header->keys, "timeunit", NULL))
        header->time_unit = unit;
    header->is_by_ktt = header->is_by_ktt || kind == KTT_DURATION;

    for (size_t i = 0; i < json_array_size(list); i++)
        if (json_array_get(list, i) != time || kind < KTT_DURATION)
            add_measurement(header, json_array_get(list, i), entry);
    if (kind >= KTT_DURATION || (kind == TIMED_OBJECTIVE && json_array_size(entry->samples) == 0))
        add_converted(entry, "time", value, unit, KS_MILLISECONDS);
    return true;
}

static void read_durations(const json_t *times, ks_unit unit, ks_tuner_entry *entry)
{
    entry->sample_unit = unit;
    entry->compile_ms = ks_tuner_ms(
        times, json_object_get(times, "compilation") ? "compilation" : "compilation_time", unit);
    entry->verify_ms = ks_tuner_ms(times, "validation", unit);
    entry->benchmark_ms = ks_tuner_ms(times, "benchmark", unit);
    entry->overhead_ms = fmax(ks_tuner_ms(times, "framework", unit), 0) +
                         fmax(ks_tuner_ms(times, "search_algorithm", unit), 0);
}

static bool read_entry(ks_tuner_header *header, json_t *json, ks_tuner_entry *entry, ks_error *err)
{
    if (json_object_update(entry->params, json_object_get(json, "configuration")) != 0)
        return ks_fail(err, KS_BAD_INPUT, "it has no object 'configuration'");
    entry->reason = ks_tuner_text(json, "invalidity");
    entry->row.status = ks_tuner_status(entry->reason);
    if (entry->row.status == KS_STATUS_COUNT)
        return ks_fail(err, KS_BAD_INPUT,
                       "its 'invalidity' must be correct, constraints, compile, runtime, timeout "
                       "or correctness");

    const json_t *times = json_object_get(json, "times");
    json_array_extend(entry->samples, json_object_get(times, "runtimes"));
    entry->timestamp = ks_tuner_text(json, "timestamp");
    entry->objectives = json_object_get(json, "objectives");
    if (!read_measurements(header, json_object_get(json, "measurements"), entry, err))
        return false;
    read_durations(times, header->time_unit, entry);

    const json_t *kernel = json_object_get(json, "compilation_data");
    ks_ktt_add_resources(kernel, &ktt_keys, &entry->row);
    ks_ktt_read_geometry(header, kernel, &ktt_keys, entry->row.grid, entry->row.block);

    if (entry->row.status == KS_STATUS_OK)
        ks_tuner_find_failure(entry);
    const json_t *correctness = json_object_get(json, "correctness");
    if (entry->row.status == KS_STATUS_OK &&
        (ks_tuner_number(correctness) == 0 || json_is_false(correctness))) {
        entry->row.status = KS_STATUS_WRONG_RESULT;
        entry->reason = "having a correctness of 0";
    }
    entry->is_blank = entry->row.status != KS_STATUS_OK && header->is_by_ktt &&
                      json_object_size(entry->params) == 0;
    return true;
}

const ks_tuner_reader ks_t4_reader = {"T4 file", "results", read_header, read_entry};
