/* A Kernel Tuner cache: each entry is one flat object of parameters, timings and measurements. */
#include "formats/import/tuner_entry.h"
#include "formats/tuner_statuses.h"

#include <math.h>

static bool read_header(ks_tuner_header *header, ks_error *err)
{
    (void)err;
    header->device = ks_tuner_text(header->keys, "device_name");
    header->kernel = ks_tuner_text(header->keys, "kernel_name");
    header->problem_size = json_object_get(header->keys, "problem_size");
    header->directions = json_object_get(header->keys, KS_DIRECTIONS_KEY);
    return true;
}

static bool take_params(const json_t *keys, ks_tuner_entry *entry, ks_error *err)
{
    const json_t *names = json_object_get(keys, "tune_params_keys");
    if (!json_is_array(names))
        return ks_fail(err, KS_BAD_INPUT,
                       "the file has no list 'tune_params_keys' to say which are the parameters");
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        if (!name)
            return ks_fail(err, KS_BAD_INPUT, "'tune_params_keys' must hold only names");
        json_t *value = json_object_get(entry->measured, name);
        if (!value)
            return ks_fail(err, KS_BAD_INPUT, "it has no value for the parameter '%s'", name);
        json_object_set(entry->params, name, value);
        json_object_del(entry->measured, name);
    }
    return true;
}

/* It is a metric too only where the search was for it. */
static double take_duration(ks_tuner_entry *entry, const char *name)
{
    double number = ks_tuner_number(json_object_get(entry->measured, name));
    if (!ks_tuner_aims_at(entry, name))
        json_object_del(entry->measured, name);
    return number;
}

static bool read_entry(ks_tuner_header *header, json_t *json, ks_tuner_entry *entry, ks_error *err)
{
    json_object_update(entry->measured, json);
    if (!take_params(header->keys, entry, err))
        return false;
    json_array_extend(entry->samples, json_object_get(json, "times"));
    entry->timestamp = ks_tuner_text(json, "timestamp");
    entry->objectives = json_object_get(header->keys, "objective");
    json_object_del(entry->measured, "timestamp");
    entry->compile_ms = take_duration(entry, "compile_time");
    entry->verify_ms = take_duration(entry, "verification_time");
    entry->benchmark_ms = take_duration(entry, "benchmark_time");
    entry->overhead_ms = fmax(take_duration(entry, "strategy_time"), 0) +
                         fmax(take_duration(entry, "framework_time"), 0);
    ks_tuner_find_failure(entry);
    return true;
}

const ks_tuner_reader ks_kernel_tuner_reader = {"Kernel Tuner cache", "cache", read_header,
                                                read_entry};
