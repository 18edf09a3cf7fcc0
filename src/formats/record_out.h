/* What the T4 and Kernel Tuner exports share. Either holds one workload on one device model. */
#ifndef KS_FORMATS_RECORD_OUT_H
#define KS_FORMATS_RECORD_OUT_H

#include "formats/fields.h"

const char *ks_record_unfit(const ks_item *item);

/* Refuses a second workload or model. Notes "device", "kernel" and "objective". */
bool ks_record_survey(ks_writer *writer, ks_item *item, ks_error *err);

/* "time", or else the first objective's text. */
const char *ks_record_objective(const ks_manifest *manifest);

/* The time, or Kernel Tuner's word for the failure; then the known metrics and objectives. */
ks_fields ks_record_measurements(ks_item *item);

/* Adds a duration. Readers add these up, so one that is not known is 0. */
void ks_record_duration(ks_buf *out, const char *key, double duration_ms);
void ks_record_timestamp(ks_buf *out, const ks_row *row);

#endif
