#ifndef KS_BASE_JSON_H
#define KS_BASE_JSON_H

#include "base/value.h"

#include <jansson.h>

/* A new reference. stand_in is asked for what JSON cannot hold: a float that is not finite, or a
 * string that is not UTF-8. */
json_t *ks_json_of(ks_value value, json_t *(*stand_in)(ks_value value));

#endif
