#include "formats/import/tuner_entry.h"

#include "base/stats.h"
#include "formats/tuner_statuses.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static const double OLD_FAILURE_MS = 1e20; /* how early versions of Kernel Tuner marked one */

/* KTT times its check even when there is no reference, and that takes some microseconds. */
static const double KTT_SHORTEST_CHECK_MS = 1;

ks_tuner_entry ks_tuner_entry_empty(ks_arena *arena)
{
    return (ks_tuner_entry){.params = json_object(),
                            .measured = json_object(),
                            .texts = json_object(),
                            .samples = json_array(),
                            .sample_unit = KS_MILLISECONDS,
                            .row = ks_row_empty(),
                            .arena = arena};
}

void ks_tuner_entry_free(ks_tuner_entry *entry)
{
    json_decref(entry->params);
    json_decref(entry->measured);
    json_decref(entry->texts);
    json_decref(entry->samples);
}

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
            (words->kernel_tuner && strcmp(word, words->kernel_tuner) == 0) ||
            (words->ktt && strcmp(word, words->ktt) == 0))
            return order[i];
    }
    return KS_STATUS_COUNT;
}

/* Newer versions name a failure under __error__, older ones in place of the objective. */
void ks_tuner_find_failure(ks_tuner_entry *entry)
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
            entry->row.status = status == KS_STATUS_COUNT ? KS_STATUS_RUNTIME_ERROR : status;
            entry->reason = word;
        }
    }
}

bool ks_tuner_aims_at(const ks_tuner_entry *entry, const char *name)
{
    const json_t *item = NULL;
    for (size_t i = 0; (item = ks_tuner_item(entry->objectives, i)); i++)
        if (json_is_string(item) && strcmp(json_string_value(item), name) == 0)
            return true;
    return false;
}

const json_t *ks_tuner_item(const json_t *items, size_t index)
{
    if (json_is_array(items))
        return json_array_get(items, index);
    return index == 0 && !json_is_null(items) ? items : NULL;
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

const char *ks_tuner_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text && *text ? text : NULL;
}

int64_t ks_tuner_count(const json_t *value)
{
    double number = ks_tuner_number(value);
    return number >= 0 && number < 0x1p62 && number == floor(number) ? (int64_t)number : -1;
}

double ks_tuner_ms(const json_t *object, const char *key, ks_unit unit)
{
    return ks_unit_convert(ks_tuner_number(json_object_get(object, key)), unit, KS_MILLISECONDS);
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

static bool read_samples(ks_tuner_entry *entry, ks_error *err)
{
    size_t count = json_array_size(entry->samples);
    double *samples = ks_arena_alloc(entry->arena, count, sizeof *samples);
    entry->row.samples_ms = samples;
    for (size_t i = 0; i < count; i++) {
        const json_t *item = json_array_get(entry->samples, i);
        double sample = ks_tuner_number(item);
        if (isfinite(sample))
            samples[entry->row.sample_count++] =
                ks_unit_convert(sample, entry->sample_unit, KS_MILLISECONDS);
        else if (!json_is_null(item))
            return ks_fail(err, KS_BAD_INPUT, "its sample %zu is not a number", i + 1);
    }
    return true;
}

/* The record's own time stands, though it is often a mean: its metrics were made from it. */
static void read_time(ks_tuner_entry *entry)
{
    ks_row *row = &entry->row;
    const json_t *time = json_object_get(entry->measured, "time");
    ks_stats stats = ks_stats_of(row->samples_ms, row->sample_count);
    double time_ms = time ? ks_tuner_number(time) : stats.median;
    if (time_ms > 0 && time_ms < OLD_FAILURE_MS) {
        row->time_ms = time_ms;
        row->time_min_ms = stats.min;
        row->time_mean_ms = stats.mean;
        row->time_std_ms = stats.std;
        return;
    }
    row->status = KS_STATUS_RUNTIME_ERROR;
    if (json_is_string(time))
        entry->reason = ks_arena_format(entry->arena, "the time '%s'", json_string_value(time));
    else if (isnan(time_ms))
        entry->reason = "having no time";
    else
        entry->reason = ks_arena_format(entry->arena, "taking %g ms, which no run does", time_ms);
}

bool ks_tuner_entry_finish(const ks_tuner_header *header, ks_tuner_entry *entry, ks_error *err)
{
    ks_row *row = &entry->row;
    row->compile_ms = entry->compile_ms;
    row->run_ms = entry->benchmark_ms + (isnan(entry->verify_ms) ? 0 : entry->verify_ms);
    row->timestamp_s = parse_timestamp(entry->timestamp ? entry->timestamp : header->timestamp);
    if (row->status == KS_STATUS_OK) {
        if (!read_samples(entry, err))
            return false;
        read_time(entry);
    }
    /* Every format calls an unchecked answer correct. Time spent on checking is the only sign. */
    bool was_checked = entry->verify_ms > (header->is_by_ktt ? KTT_SHORTEST_CHECK_MS : 0);
    row->verified =
        row->status == KS_STATUS_WRONG_RESULT || (row->status == KS_STATUS_OK && was_checked);
    return true;
}
