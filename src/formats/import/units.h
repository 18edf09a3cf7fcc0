/* The units in which other tuners give times and sensors' readings. */
#ifndef KS_FORMATS_IMPORT_UNITS_H
#define KS_FORMATS_IMPORT_UNITS_H

#include "base/error.h"

typedef enum { KS_NO_UNIT, KS_TIME, KS_ENERGY, KS_POWER, KS_FREQUENCY } ks_quantity;

typedef struct {
    ks_quantity quantity;
    int exponent; /* it is ten to this power of a second, a joule, a watt or a hertz */
} ks_unit;

#define KS_MILLISECONDS ((ks_unit){KS_TIME, -3})

/* "us", "Microseconds", "mW" and so on. KS_NO_UNIT for NULL and for any other text. */
ks_unit ks_unit_named(const char *name);

/* Leaves *unit alone for NULL and "", and refuses what is no unit of time. */
bool ks_read_time_unit(const char *name, ks_unit *unit, ks_error *err);

/* The number is unchanged unless both units are of one quantity. */
double ks_unit_convert(double number, ks_unit from, ks_unit to);

#endif
