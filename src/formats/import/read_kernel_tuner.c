/* A Kernel Tuner cache: each entry is one flat object of parameters, timings and measurements. */
#include "formats/import/tuner_entry.h"

#include <string.h>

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

static double take_number(ks_tuner_entry *entry, const char *name)
{
    double number = ks_tuner_number(json_object_get(entry->measured, name));
    json_object_del(entry->measured, name);
    return number;
}

/* Newer versions name a failure under __error__, older ones in place of the objective. */
static void find_failure(ks_tuner_entry *entry)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(entry->measured, key, value)
    {
        const char *word = json_string_value(value);
        bool is_error = strcmp(key, "__error__") == 0 && !json_is_null(value);
        if (!word || !(is_error || strstr(word, "Config")))
            continue;
        ks_status status = ks_tuner_status(word);
        if (status != KS_STATUS_COUNT || is_error || strcmp(word, "ErrorConfig") == 0) {
            entry->status = status == KS_STATUS_COUNT ? KS_STATUS_RUNTIME_ERROR : status;
            entry->reason = word;
        }
    }
}

static bool read_entry(const json_t *keys, json_t *json, ks_tuner_entry *entry, ks_error *err)
{
    json_object_update(entry->measured, json);
    if (!take_params(keys, entry, err))
        return false;
    entry->samples = json_object_get(json, "times");
    entry->timestamp = json_string_value(json_object_get(json, "timestamp"));
    entry->objective = json_string_value(json_object_get(keys, "objective"));
    json_object_del(entry->measured, "timestamp");
    entry->compile_ms = take_number(entry, "compile_time");
    entry->verify_ms = take_number(entry, "verification_time");
    entry->benchmark_ms = take_number(entry, "benchmark_time");
    entry->overhead_ms = take_number(entry, "strategy_time") + take_number(entry, "framework_time");
    find_failure(entry);
    return true;
}

const ks_tuner_reader ks_kernel_tuner_reader = {"Kernel Tuner cache", "cache", read_entry};
