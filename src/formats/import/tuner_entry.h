/* Another tuner's file, in a form that all their formats are read into. */
#ifndef KS_FORMATS_IMPORT_TUNER_ENTRY_H
#define KS_FORMATS_IMPORT_TUNER_ENTRY_H

#include "formats/import/units.h"
#include "variant/row.h"

#include <jansson.h>

/* What holds for all entries. Whatever the file does not say is NULL. */
typedef struct {
    const json_t *keys; /* all but the entries; the next are borrowed from it */
    const char *device, *kernel, *timestamp;
    const json_t *problem_size;
    const json_t *directions; /* true to maximise: one for each objective, or one for all */
    bool is_by_ktt, is_opencl;

    /* A reader may learn these from the entries. */
    ks_unit time_unit; /* of the times that name none */
    json_t *units;     /* an object: the name of the unit that a measurement is kept in */
} ks_tuner_header;

/* One configuration, for a reader to fill. Texts and objectives are borrowed from the JSON. */
typedef struct {
    json_t *params, *measured; /* objects; `time` is one of the measured */
    json_t *texts;             /* an object with the parameters that are declared to be texts */
    json_t *samples;           /* an array */
    ks_unit sample_unit;       /* all other times are in milliseconds, and NaN if not known */
    const json_t *objectives;  /* a name, or a list of names */
    bool is_blank;             /* it only stands in for a result that the tuner never got */
    const char *reason;        /* of a failure, in the record's words */
    const char *kernel, *timestamp;
    double compile_ms, verify_ms, benchmark_ms, overhead_ms;

    ks_row row;      /* the reader sets the status, and what it knows of the kernels */
    ks_arena *arena; /* lasts as long as the entry */
} ks_tuner_entry;

/* A format: one file, read_NAME.c, and one row in the table in import.c. */
typedef struct {
    const char *name;
    const char *collection; /* the key that holds the entries */
    bool (*read_header)(ks_tuner_header *header, ks_error *err);
    bool (*read_entry)(ks_tuner_header *header, json_t *json, ks_tuner_entry *entry, ks_error *err);
} ks_tuner_reader;

ks_tuner_entry ks_tuner_entry_empty(ks_arena *arena);
void ks_tuner_entry_free(ks_tuner_entry *entry);

/* The status that any format's word stands for, or KS_STATUS_COUNT. */
ks_status ks_tuner_status(const char *word);

/* Fails the entry if Kernel Tuner has left a word for that among its measurements. */
void ks_tuner_find_failure(ks_tuner_entry *entry);

bool ks_tuner_aims_at(const ks_tuner_entry *entry, const char *name); /* it is an objective */

/* For what may be a list or a lone value: its items, and then NULL. */
const json_t *ks_tuner_item(const json_t *items, size_t index);

/* A JSON number, or a string that holds nothing else; otherwise NaN. */
double ks_tuner_number(const json_t *value);

int64_t ks_tuner_count(const json_t *value); /* such a number if whole and not negative, or -1 */

/* Members of an object, which may itself be missing. */
const char *ks_tuner_text(const json_t *object, const char *key); /* NULL if empty or no text */
double ks_tuner_ms(const json_t *object, const char *key, ks_unit unit);

/* A number, a bool or a string; anything else becomes its JSON text, and null becomes "None". */
ks_value ks_tuner_value(const json_t *json, ks_arena *arena);

/* Fills in the row's times, samples and verdict. A failed row's entry gets a reason. */
bool ks_tuner_entry_finish(const ks_tuner_header *header, ks_tuner_entry *entry, ks_error *err);

#endif
