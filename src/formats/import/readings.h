/* The measurements of other tuners that have a column of ours: sensors' readings and registers. */
#ifndef KS_FORMATS_IMPORT_READINGS_H
#define KS_FORMATS_IMPORT_READINGS_H

#include "formats/import/tuner_entry.h"

/* Fills those columns of the entry's row. An energy or a power of 0 is a sensor that gave nothing,
 * and is taken out of the measurements. */
void ks_take_readings(const ks_tuner_header *header, ks_tuner_entry *entry);

#endif
