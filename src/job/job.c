#include "job/job.h"

#include <string.h>

void ks_job_bind(const ks_job *job, size_t workload, const uint32_t *point, ks_value *slots)
{
    const ks_workload *chosen = &job->workloads[workload];
    for (size_t i = 0; point && i < job->param_count; i++)
        slots[i] = chosen->values[i].items[point[i]];
    for (size_t i = 0; i < job->constant_count; i++)
        slots[job->param_count + i] = chosen->constants[i];
    slots[job->scope.count - 1] = ks_int(0);
}

bool ks_rule_eval(ks_rule rule, const ks_value *slots, ks_arena *scratch, ks_value *result,
                  ks_error *err)
{
    if (ks_expr_eval(rule.expr, slots, scratch, result, err))
        return true;
    ks_error_prefix(err, "%s", rule.where);
    return false;
}

bool ks_rule_integer(ks_rule rule, const ks_value *slots, ks_arena *scratch, int64_t *result,
                     ks_error *err)
{
    ks_value value;
    if (!rule.expr)
        return true;
    if (!ks_rule_eval(rule, slots, scratch, &value, err))
        return false;
    value = ks_value_whole(value);
    if (value.kind == KS_INT || value.kind == KS_BOOL) {
        *result = value.i;
        return true;
    }
    ks_buf text = {0};
    ks_value_print(&text, value);
    ks_error_set(err, KS_BAD_INPUT, "%s: '%.500s' gives %s%.100s, but a whole number is needed%s",
                 rule.where, ks_expr_text(rule.expr), value.kind == KS_STRING ? "the text " : "",
                 ks_buf_text(&text), value.kind == KS_FLOAT ? "; use // or ceil()" : "");
    ks_buf_free(&text);
    return false;
}

bool ks_rule_holds(ks_rule rule, const ks_value *slots, ks_arena *scratch, bool *result,
                   ks_error *err)
{
    ks_value value;
    if (!rule.expr)
        return true;
    if (!ks_rule_eval(rule, slots, scratch, &value, err))
        return false;
    *result = ks_expr_truth(value);
    return true;
}

void ks_job_mark_constants(const ks_job *job, const ks_expr *expr, bool *used)
{
    for (size_t i = 0; i < job->constant_count; i++)
        used[i] = used[i] || ks_expr_uses(expr, job->param_count + i);
}

ks_key ks_job_constants_key(const ks_job *job, size_t workload, const bool *used)
{
    ks_buf values = {0};
    for (size_t i = 0; i < job->constant_count; i++)
        if (used[i])
            ks_put_value(&values, job->workloads[workload].constants[i]);
    ks_key key = ks_key_of(ks_buf_text(&values), values.size);
    ks_buf_free(&values);
    return key;
}

bool ks_file_is_python(const ks_file *file)
{
    const char *suffix = strrchr(file->name, '.');
    return suffix && strcasecmp(suffix, ".py") == 0;
}
