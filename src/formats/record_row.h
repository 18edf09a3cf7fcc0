/* Makes a row of one entry of another tuner's record. */
#ifndef KS_FORMATS_RECORD_ROW_H
#define KS_FORMATS_RECORD_ROW_H

#include "formats/record.h"

/* A number, a bool or a string; anything else becomes its JSON text, and null becomes "None". */
ks_value ks_record_value(const json_t *json, ks_arena *arena);

/* Fills the status, times, samples and readings, in arena. *reason is NULL unless it failed. */
bool ks_record_row(const ks_record_entry *entry, ks_arena *arena, ks_row *row, const char **reason,
                   ks_error *err);

#endif
