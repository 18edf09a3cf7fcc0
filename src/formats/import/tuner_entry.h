/* One entry of another tuner's file, in a form that all their formats are read into. */
#ifndef KS_FORMATS_IMPORT_TUNER_ENTRY_H
#define KS_FORMATS_IMPORT_TUNER_ENTRY_H

#include "variant/row.h"

#include <jansson.h>

/* One configuration. Times are in milliseconds. Texts and samples are borrowed from the JSON. */
typedef struct {
    json_t *params, *measured; /* objects for the reader to fill; `time` is one of the measured */
    const json_t *samples;
    double sample_unit_ms;
    ks_status status;
    const char *reason; /* of a failure, in the record's words */
    const char *timestamp, *objective;
    double compile_ms, verify_ms, benchmark_ms, overhead_ms;
} ks_tuner_entry;

/* A format: one file, read_NAME.c, and one row in the table in import.c. */
typedef struct {
    const char *name;
    const char *collection; /* the key that holds the entries */
    bool (*read)(const json_t *keys, json_t *json, ks_tuner_entry *entry, ks_error *err);
} ks_tuner_reader;

/* The status that either format's word stands for, or KS_STATUS_COUNT. */
ks_status ks_tuner_status(const char *word);

/* A JSON number, or a string that holds nothing else; otherwise NaN. */
double ks_tuner_number(const json_t *value);

/* A number, a bool or a string; anything else becomes its JSON text, and null becomes "None". */
ks_value ks_tuner_value(const json_t *json, ks_arena *arena);

/* Fills the status, times, samples and readings, in arena. A failed row's entry gets a reason. */
bool ks_tuner_entry_row(ks_tuner_entry *entry, ks_arena *arena, ks_row *row, ks_error *err);

#endif
