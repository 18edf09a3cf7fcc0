/* What a first pass over a record's entries finds: the names of the columns, and their kinds. */
#ifndef KS_FORMATS_IMPORT_SURVEY_H
#define KS_FORMATS_IMPORT_SURVEY_H

#include "base/map.h"
#include "formats/import/tuner_entry.h"
#include "job_file/words.h"

/* Starts as {0}. */
typedef struct {
    ks_texts params, metrics, objectives; /* as the record spells them */
    size_t entries;
    size_t rows, ok_rows; /* made so far, less those that a later one of their variant replaces */

    /* The rest is the survey's own. */
    ks_arena arena;
    bool *keeps_text; /* for each parameter */
    ks_map spellings, statuses;
} ks_survey;

bool ks_survey_add(ks_survey *survey, const ks_tuner_entry *entry, ks_error *err);
void ks_survey_free(ks_survey *survey);

/* Once all entries are added: gives one's row its parameters and metrics. A number in quotes is a
 * number, unless the record declares a text, or the parameter has two spellings of one number
 * ("1.1" and "1.10"), which would then pass for one variant. */
void ks_survey_make_row(ks_survey *survey, ks_tuner_entry *entry);

bool ks_survey_has(const ks_texts *names, const char *name);

/* A measurement's name as a metric, which may not take that of a column or a parameter. */
const char *ks_survey_metric_name(const ks_survey *survey, const char *name, ks_arena *arena);

#endif
