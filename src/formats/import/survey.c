#include "formats/import/survey.h"

#include "base/suggest.h"
#include "variant/columns.h"

#include <math.h>
#include <string.h>

enum { MAX_NAMES = 1024 };

bool ks_survey_has(const ks_texts *names, const char *name)
{
    return ks_name_index(name, names->items, names->count) < names->count;
}

static bool add_name(ks_survey *survey, ks_texts *list, const char *name, ks_error *err)
{
    if (ks_survey_has(list, name))
        return true;
    if (!*name)
        return ks_fail(err, KS_BAD_INPUT, "a parameter or a measurement has no name");
    if (list->count == MAX_NAMES)
        return ks_fail(err, KS_BAD_INPUT, "it is over the limit of %d names", MAX_NAMES);
    ks_texts_add(&survey->arena, list, ks_arena_strdup(&survey->arena, name));
    return true;
}

static bool add_params(ks_survey *survey, const ks_tuner_entry *entry, ks_error *err)
{
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(entry->params, name, value)
    {
        if (survey->entries > 0 && !ks_survey_has(&survey->params, name))
            return ks_fail(err, KS_BAD_INPUT, "it has the parameter '%s', which the first lacks",
                           name);
        if (!add_name(survey, &survey->params, name, err))
            return false;
    }
    for (size_t i = 0; i < survey->params.count; i++)
        if (!json_object_get(entry->params, survey->params.items[i]))
            return ks_fail(err, KS_BAD_INPUT, "it has no value for the parameter '%s'",
                           survey->params.items[i]);
    if (!survey->keeps_text)
        survey->keeps_text = ks_arena_alloc(&survey->arena, survey->params.count, sizeof(bool));
    return true;
}

static bool add_measurements(ks_survey *survey, const ks_tuner_entry *entry, ks_error *err)
{
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(entry->measured, name, value)
    {
        bool is_metric = isfinite(ks_tuner_number(value)) && strcmp(name, "time") != 0;
        if (is_metric && !add_name(survey, &survey->metrics, name, err))
            return false;
    }
    if (survey->objectives.count > 0)
        return true;
    const json_t *objective = NULL;
    for (size_t i = 0; (objective = ks_tuner_item(entry->objectives, i)); i++) {
        name = json_is_string(objective) ? json_string_value(objective) : "?";
        if (*name && !add_name(survey, &survey->objectives, name, err))
            return false;
    }
    return true;
}

/* Only what JSON would take for a number is one: 007, 0x10 and 1.0f stay texts. */
static ks_value unquoted(ks_value value)
{
    if (value.kind != KS_STRING || !*value.s || value.s[strspn(value.s, "0123456789+-.eE")])
        return value;
    json_t *number = json_loads(value.s, JSON_DECODE_ANY, NULL);
    value = number ? ks_tuner_value(number, NULL) : value;
    json_decref(number);
    return value;
}

static ks_value param_of(const ks_survey *survey, const ks_tuner_entry *entry, size_t index)
{
    return ks_tuner_value(json_object_get(entry->params, survey->params.items[index]),
                          entry->arena);
}

static ks_key key_of_values(const ks_value *values, size_t count)
{
    ks_buf bytes = {0};
    for (size_t i = 0; i < count; i++)
        ks_put_value(&bytes, values[i]);
    ks_key key = ks_key_of(ks_buf_text(&bytes), bytes.size);
    ks_buf_free(&bytes);
    return key;
}

static void note_spellings(ks_survey *survey, const ks_tuner_entry *entry)
{
    for (size_t i = 0; i < survey->params.count; i++) {
        survey->keeps_text[i] |= json_object_get(entry->texts, survey->params.items[i]) != NULL;
        ks_value text = param_of(survey, entry, i);
        const ks_value place[] = {ks_int((int64_t)i), unquoted(text)};
        if (text.kind == place[1].kind)
            continue;
        ks_key key = key_of_values(place, KS_COUNT(place));
        const char *known = ks_map_get_pointer(&survey->spellings, key);
        if (known)
            survey->keeps_text[i] |= strcmp(known, text.s) != 0;
        else
            ks_map_put_pointer(&survey->spellings, key, ks_arena_strdup(&survey->arena, text.s));
    }
}

static ks_value *params_of(const ks_survey *survey, const ks_tuner_entry *entry)
{
    ks_value *params = ks_arena_alloc(entry->arena, survey->params.count, sizeof *params);
    for (size_t i = 0; i < survey->params.count; i++) {
        ks_value value = param_of(survey, entry, i);
        params[i] = survey->keeps_text[i] ? value : unquoted(value);
    }
    return params;
}

bool ks_survey_add(ks_survey *survey, const ks_tuner_entry *entry, ks_error *err)
{
    if (!add_params(survey, entry, err) || !add_measurements(survey, entry, err))
        return false;
    note_spellings(survey, entry);
    survey->entries++;
    return true;
}

void ks_survey_free(ks_survey *survey)
{
    ks_map_free(&survey->spellings);
    ks_map_free(&survey->statuses);
    ks_arena_free(&survey->arena);
}

void ks_survey_make_row(ks_survey *survey, ks_tuner_entry *entry)
{
    ks_row *row = &entry->row;
    double *metrics = ks_arena_alloc(entry->arena, survey->metrics.count, sizeof *metrics);
    for (size_t i = 0; i < survey->metrics.count; i++)
        metrics[i] = ks_tuner_number(json_object_get(entry->measured, survey->metrics.items[i]));
    row->metrics = metrics;
    row->metric_count = survey->metrics.count;
    row->params = params_of(survey, entry);
    row->param_count = survey->params.count;

    uint64_t replaced =
        ks_map_put(&survey->statuses, key_of_values(row->params, row->param_count), row->status);
    survey->rows += replaced == KS_ABSENT;
    survey->ok_rows += row->status == KS_STATUS_OK;
    survey->ok_rows -= replaced == KS_STATUS_OK;
}

const char *ks_survey_metric_name(const ks_survey *survey, const char *name, ks_arena *arena)
{
    bool taken = ks_survey_has(&survey->params, name);
    for (size_t i = 0; i < KS_FIRST_RELEASE_COLUMNS; i++)
        for (size_t lane = 0; lane < ks_columns[i].lanes; lane++)
            taken = taken || !strcmp(name, ks_column_lane_name(&ks_columns[i], lane, arena));
    return taken ? ks_arena_format(arena, "recorded_%s", name) : name;
}
