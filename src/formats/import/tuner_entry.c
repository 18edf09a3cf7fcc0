#include "formats/import/tuner_entry.h"

#include "base/stats.h"
#include "formats/tuner_statuses.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static const double OLD_FAILURE_MS = 1e20; /* how early versions of Kernel Tuner marked one */

ks_status ks_tuner_status(const char *word)
{
    /* Where statuses share a word, the most general comes first. */
    static const ks_status order[] = {KS_STATUS_OK,
                                      KS_STATUS_INVALID_LAUNCH,
                                      KS_STATUS_COMPILE_ERROR,
                                      KS_STATUS_RUNTIME_ERROR,
                                      KS_STATUS_TIMEOUT,
                                      KS_STATUS_WRONG_RESULT};
    for (size_t i = 0; word && i < KS_COUNT(order); i++) {
        const ks_status_words *words = &ks_tuner_statuses[order[i]];
        if (strcmp(word, words->t4) == 0 ||
            (words->kernel_tuner && strcmp(word, words->kernel_tuner) == 0))
            return order[i];
    }
    return KS_STATUS_COUNT;
}

double ks_tuner_number(const json_t *value)
{
    if (json_is_number(value))
        return json_number_value(value);
    const char *text = json_string_value(value);
    if (!text || !*text)
        return NAN;
    char *end = NULL;
    double number = strtod(text, &end);
    return *end ? NAN : number;
}

/* ISO 8601, taken as UTC unless it says otherwise, to seconds since 1970; NaN if it is not. */
static double parse_timestamp(const char *text)
{
    struct tm parts = {0};
    const char *at = text ? strptime(text, "%Y-%m-%d", &parts) : NULL;
    if (!at || !*at || !(at = strptime(at + 1, "%H:%M:%S", &parts)))
        return NAN;
    char *zone = NULL;
    double fraction = *at == '.' ? strtod(at, &zone) : 0;
    struct tm offset = {0};
    if (!strptime(zone ? zone : at, "%z", &offset))
        offset.tm_gmtoff = 0;
    return (double)(timegm(&parts) - offset.tm_gmtoff) + fraction;
}

ks_value ks_tuner_value(const json_t *json, ks_arena *arena)
{
    if (json_is_integer(json))
        return ks_int(json_integer_value(json));
    if (json_is_real(json))
        return ks_float(json_real_value(json));
    if (json_is_boolean(json))
        return ks_bool(json_is_true(json));
    if (json_is_string(json))
        return ks_string(ks_arena_strdup(arena, json_string_value(json)));
    char *text = json_dumps(json, 0);
    ks_value value = ks_string(text ? ks_arena_strdup(arena, text) : "None");
    free(text);
    return value;
}

static bool read_samples(const ks_tuner_entry *entry, ks_arena *arena, ks_row *row, ks_error *err)
{
    size_t count = json_array_size(entry->samples);
    double *samples = ks_arena_alloc(arena, count, sizeof *samples);
    row->samples_ms = samples;
    for (size_t i = 0; i < count; i++) {
        const json_t *item = json_array_get(entry->samples, i);
        double sample = ks_tuner_number(item);
        if (isfinite(sample))
            samples[row->sample_count++] = sample * entry->sample_unit_ms;
        else if (!json_is_null(item))
            return ks_fail(err, KS_BAD_INPUT, "its sample %zu is not a number", i + 1);
    }
    return true;
}

/* The record's own time stands, though it is often a mean: its metrics were made from it. */
static void read_time(ks_tuner_entry *entry, ks_arena *arena, ks_row *row)
{
    const json_t *time = json_object_get(entry->measured, "time");
    ks_stats stats = ks_stats_of(row->samples_ms, row->sample_count);
    double time_ms = time ? ks_tuner_number(time) : stats.median;
    if (time_ms >= 0 && time_ms < OLD_FAILURE_MS) {
        row->time_ms = time_ms;
        row->time_min_ms = stats.min;
        row->time_mean_ms = stats.mean;
        row->time_std_ms = stats.std;
        return;
    }
    row->status = KS_STATUS_RUNTIME_ERROR;
    entry->reason = json_is_string(time)
                        ? ks_arena_format(arena, "the time '%s'", json_string_value(time))
                        : "having no time";
}

static double reading(const ks_tuner_entry *entry, const char *name)
{
    return ks_tuner_number(json_object_get(entry->measured, name));
}

/* By the names that Kernel Tuner's observers give them. */
static void read_observers(const ks_tuner_entry *entry, ks_row *row)
{
    row->energy_j = reading(entry, "nvml_energy");
    row->power_w = reading(entry, "nvml_power");
    row->temperature_c = reading(entry, "temperature");
    row->sm_clock_mhz = reading(entry, "core_freq");
    row->memory_clock_mhz = reading(entry, "mem_freq");
    double registers = reading(entry, "num_regs");
    if (registers >= 0 && registers <= INT16_MAX)
        row->registers = (int32_t)registers;
}

bool ks_tuner_entry_row(ks_tuner_entry *entry, ks_arena *arena, ks_row *row, ks_error *err)
{
    row->status = entry->status;
    row->compile_ms = entry->compile_ms;
    row->run_ms = entry->benchmark_ms + (isnan(entry->verify_ms) ? 0 : entry->verify_ms);
    row->timestamp_s = parse_timestamp(entry->timestamp);
    if (row->status == KS_STATUS_OK) {
        if (!read_samples(entry, arena, row, err))
            return false;
        read_time(entry, arena, row);
    }
    /* Both formats call an unchecked answer correct. Time spent on checking is the only sign. */
    row->verified = row->status == KS_STATUS_WRONG_RESULT ||
                    (row->status == KS_STATUS_OK && entry->verify_ms > 0);
    read_observers(entry, row);
    return true;
}
