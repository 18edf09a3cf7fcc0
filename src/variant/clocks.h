/* The parameters that set a GPU's clocks: nvml_gr_clock, nvml_mem_clock (MHz) and nvml_pwr_limit
 * (W). */
#ifndef KS_VARIANT_CLOCKS_H
#define KS_VARIANT_CLOCKS_H

#include "job/job.h"

/* 0 leaves a setting as it was found. */
typedef struct {
    uint32_t graphics_mhz, memory_mhz, power_mw;
} ks_clocks;

ks_clocks ks_clocks_of(const ks_job *job, const ks_value *slots);
bool ks_param_is_clock(const char *name);
const ks_param *ks_first_clock_param(const ks_job *job); /* or NULL */

#endif
