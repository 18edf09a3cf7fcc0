/* The kinds of record that other tuners write, each read into one form. */
#ifndef KS_FORMATS_RECORD_H
#define KS_FORMATS_RECORD_H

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
} ks_record_entry;

typedef struct {
    const char *name;
    const char *collection; /* the key that holds the entries */
    bool (*read)(const json_t *keys, json_t *json, ks_record_entry *entry, ks_error *err);
} ks_record_kind;

extern const ks_record_kind ks_kernel_tuner_record, ks_t4_record;

/* Each status in the two formats' words. NULL where one has no word for it. */
typedef struct {
    const char *kernel_tuner, *t4;
} ks_status_words;

extern const ks_status_words ks_record_statuses[KS_STATUS_COUNT];

/* The status that either format's word stands for, or KS_STATUS_COUNT. */
ks_status ks_record_status(const char *word);

/* A JSON number, or a string that holds nothing else; otherwise NaN. */
double ks_record_number(const json_t *value);

/* ISO 8601, taken as UTC unless it says otherwise, to seconds since 1970; NaN if it is not. */
double ks_timestamp_parse(const char *text);
void ks_timestamp_print(ks_buf *out, double seconds);

#endif
