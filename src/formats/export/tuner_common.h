/* What the T4 and Kernel Tuner exports share. Either holds one workload on one device model. */
#ifndef KS_FORMATS_EXPORT_TUNER_COMMON_H
#define KS_FORMATS_EXPORT_TUNER_COMMON_H

#include "formats/export/named_values.h"

const char *ks_tuner_unfit(const ks_export_row *item);

/* Refuses a second workload or model. Notes "device", "kernel" and "objectives". */
bool ks_tuner_survey(ks_writer *writer, ks_export_row *item, ks_error *err);

/* Add a list of the objectives that were noted, and one of whether each is maximised. */
void ks_emit_objectives(ks_buf *out, const char *key, const ks_writer *writer);
void ks_emit_directions(ks_buf *out, const ks_writer *writer);

/* The time, or Kernel Tuner's word for the failure; then the known metrics and objectives. */
ks_named_values ks_tuner_measurements(ks_export_row *item);

/* Adds the licence and metadata of a candidate that has any metadata. */
bool ks_emit_terms(ks_buf *out, ks_export_row *item, ks_error *err);

/* Adds a duration. Readers add these up, so one that is not known is 0. */
void ks_emit_duration(ks_buf *out, const char *key, double duration_ms);
void ks_emit_timestamp(ks_buf *out, const ks_row *row);

#endif
