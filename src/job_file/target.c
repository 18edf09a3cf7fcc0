#include "job_file/target.h"

#include "job_file/words.h"
#include "variant/program.h"

ks_job_target *ks_target_of(const ks_job *job)
{
    return (ks_job_target *)job->constants - 1;
}

int64_t ks_usual_multiprocessors(const char *arch)
{
    enum { OF_H100 = 132 };
    static const struct {
        int32_t arch;
        int64_t count;
    } known[] = {{70, 80},  {75, 40},   {80, 108},  {86, 84},  {87, 16},
                 {89, 142}, {100, 148}, {103, 148}, {120, 170}};
    for (size_t i = 0; arch && i < KS_COUNT(known); i++)
        if (known[i].arch == ks_arch_number(arch))
            return known[i].count;
    return OF_H100;
}

static bool names_count(const ks_job *job, const char *formula)
{
    for (size_t i = 0; i < job->constant_count; i++)
        if (ks_target_of(job)->follows_count[i] && ks_find_word(formula, job->constants[i].name))
            return true;
    return false;
}

const char *ks_where_count_is_shared(const ks_job *job)
{
    for (size_t i = 0; i < job->metric_count; i++)
        if (names_count(job, job->metrics[i].text))
            return job->metrics[i].where;
    for (size_t i = 0; i < job->objective_count; i++)
        if (names_count(job, job->objectives[i].text))
            return job->objectives[i].where;
    return ks_target_of(job)->shapes_space;
}

void ks_note_space_rule(const ks_job *job, const ks_expr *expr, const char *where)
{
    ks_job_target *target = ks_target_of(job);
    for (size_t i = 0; !target->shapes_space && i < job->constant_count; i++)
        if (target->follows_count[i] && ks_expr_uses(expr, job->param_count + i))
            target->shapes_space = where;
}
