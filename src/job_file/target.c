#include "job_file/target.h"

#include "job_file/document.h"
#include "job_file/words.h"
#include "variant/program.h"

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

bool ks_mentions_count(const ks_node *node)
{
    static const char *const texts[] = {"name",     "task",     "source", "candidates", "kernel",
                                        "function", "workload", "parent", "generator"};
    bool found = node && ks_find_word(node->text, KS_MULTIPROCESSORS);
    for (size_t i = 0; node && !found && i < node->count; i++)
        found = (node->kind != KS_NODE_MAP ||
                 ks_name_index(node->keys[i]->text, texts, KS_COUNT(texts)) == KS_COUNT(texts)) &&
                ks_mentions_count(node->items[i]);
    return found;
}

static bool names_count(const ks_job *job, const char *formula)
{
    for (size_t i = 0; i < job->constant_count; i++)
        if (job->target->follows_count[i] && ks_find_word(formula, job->constants[i].name))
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
    return job->target->shapes_space;
}

void ks_note_space_rule(const ks_job *job, const ks_expr *expr, const char *where)
{
    ks_job_target *target = (ks_job_target *)job->target; /* it is still being read */
    for (size_t i = 0; !target->shapes_space && i < job->constant_count; i++)
        if (target->follows_count[i] && ks_expr_uses(expr, job->param_count + i))
            target->shapes_space = where;
}
