/* T4, the results format that several tuners share. */
#include "formats/import/tuner_entry.h"

#include <math.h>
#include <string.h>
#include <strings.h>

/* Leaves *unit_ms alone when no unit is named. */
static bool read_unit(const json_t *json, double *unit_ms, ks_error *err)
{
    static const struct {
        const char *name;
        double ms;
    } units[] = {
        {"s", 1e3},         {"seconds", 1e3},      {"ms", 1},    {"milliseconds", 1},
        {"miliseconds", 1}, {"us", 1e-3},          {"µs", 1e-3}, {"microseconds", 1e-3},
        {"ns", 1e-6},       {"nanoseconds", 1e-6},
    };
    const char *name = json_string_value(json);
    if (!name || !*name)
        return true;
    for (size_t i = 0; i < KS_COUNT(units); i++) {
        if (strcasecmp(name, units[i].name) == 0) {
            *unit_ms = units[i].ms;
            return true;
        }
    }
    return ks_fail(err, KS_BAD_INPUT,
                   "unknown unit of time '%s'; use seconds, milliseconds, microseconds or "
                   "nanoseconds",
                   name);
}

static bool read_measurements(const json_t *list, ks_tuner_entry *entry, ks_error *err)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        const char *name = json_string_value(json_object_get(item, "name"));
        json_t *value = json_object_get(item, "value");
        if (!name || !value)
            continue;
        if (strcasecmp(name, "time") != 0 || !isfinite(ks_tuner_number(value))) {
            json_object_set(entry->measured, name, value);
            continue;
        }
        double unit_ms = entry->sample_unit_ms;
        if (!read_unit(json_object_get(item, "unit"), &unit_ms, err))
            return false;
        json_object_set_new(entry->measured, "time", json_real(ks_tuner_number(value) * unit_ms));
    }
    return true;
}

static double duration_ms(const json_t *times, const char *name, const ks_tuner_entry *entry)
{
    return ks_tuner_number(json_object_get(times, name)) * entry->sample_unit_ms;
}

static bool read_entry(const json_t *keys, json_t *json, ks_tuner_entry *entry, ks_error *err)
{
    if (json_object_update(entry->params, json_object_get(json, "configuration")) != 0)
        return ks_fail(err, KS_BAD_INPUT, "it has no object 'configuration'");
    entry->reason = json_string_value(json_object_get(json, "invalidity"));
    entry->status = ks_tuner_status(entry->reason);
    if (entry->status == KS_STATUS_COUNT)
        return ks_fail(err, KS_BAD_INPUT,
                       "its 'invalidity' must be correct, constraints, compile, runtime, timeout "
                       "or correctness");

    const json_t *unit = json_object_get(json_object_get(keys, "metadata"), "timeunit");
    if (!read_unit(unit, &entry->sample_unit_ms, err) ||
        !read_measurements(json_object_get(json, "measurements"), entry, err))
        return false;

    const json_t *times = json_object_get(json, "times");
    entry->samples = json_object_get(times, "runtimes");
    entry->compile_ms = duration_ms(
        times, json_object_get(times, "compilation") ? "compilation" : "compilation_time", entry);
    entry->verify_ms = duration_ms(times, "validation", entry);
    entry->benchmark_ms = duration_ms(times, "benchmark", entry);
    entry->overhead_ms =
        duration_ms(times, "framework", entry) + duration_ms(times, "search_algorithm", entry);
    entry->timestamp = json_string_value(json_object_get(json, "timestamp"));
    entry->objective = json_string_value(json_array_get(json_object_get(json, "objectives"), 0));
    return true;
}

const ks_tuner_reader ks_t4_reader = {"T4 file", "results", read_entry};
