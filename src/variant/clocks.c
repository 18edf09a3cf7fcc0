#include "variant/clocks.h"

#include <math.h>
#include <string.h>

static const char *const names[] = {"nvml_gr_clock", "nvml_mem_clock", "nvml_pwr_limit"};

static uint32_t setting(const ks_job *job, const ks_value *slots, const char *name, double scale)
{
    for (size_t p = 0; p < job->param_count; p++)
        if (strcmp(job->params[p].name, name) == 0)
            return (uint32_t)fmin(fmax(ks_value_number(slots[p]) * scale, 0), INT32_MAX);
    return 0;
}

ks_clocks ks_clocks_of(const ks_job *job, const ks_value *slots)
{
    return (ks_clocks){setting(job, slots, names[0], 1), setting(job, slots, names[1], 1),
                       setting(job, slots, names[2], 1000)};
}

bool ks_param_is_clock(const char *name)
{
    for (size_t i = 0; i < KS_COUNT(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

const ks_param *ks_first_clock_param(const ks_job *job)
{
    for (size_t p = 0; p < job->param_count; p++)
        if (ks_param_is_clock(job->params[p].name))
            return &job->params[p];
    return NULL;
}
