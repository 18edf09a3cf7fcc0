/* Learns, as a sweep goes, which points take long to compile or try. */
#ifndef KS_SEARCH_FORECAST_H
#define KS_SEARCH_FORECAST_H

#include "base/value.h"

typedef struct ks_forecast ks_forecast;

/* values is a KS_LIST for each parameter. Only their lengths are used. It lives in arena. */
ks_forecast *ks_forecast_create(const ks_value *values, size_t param_count, ks_arena *arena);

void ks_forecast_learn(ks_forecast *forecast, const uint32_t *point, double seconds);
double ks_forecast_seconds(const ks_forecast *forecast, const uint32_t *point);

#endif
