/* Metrics, objectives, and the settings of the search, of timing and of verdicts. */
#include "base/suggest.h"
#include "job_file/reader.h"

#include <string.h>

#define LONGEST_S 1e9
#define COUNTER_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_."

static bool read_formula(ks_job_reader *r, const ks_node *node, const char **text)
{
    const char *formula = ks_expression_text(r, node);
    if (!formula)
        return false;
    if (!formula[0])
        return ks_fail_at(r->err, node, "the expression is empty");
    *text = ks_arena_strdup(r->arena, formula);
    r->job->timing.energy |= ks_find_word(formula, "energy_j") || ks_find_word(formula, "power_w");
    return true;
}

/* A counter is a metric whose values the device gives. */
static bool read_counters(ks_job_reader *r, const ks_node *list, ks_metric *metrics)
{
    const ks_node **names = ks_arena_alloc(r->scratch, ks_node_length(list), sizeof *names);
    for (size_t i = 0; i < ks_node_length(list); i++) {
        names[i] = ks_node_item(list, i);
        const char *name = names[i]->text;
        if (!strstr(name, "__") || !strchr(name, '.') || name[strspn(name, COUNTER_LETTERS)])
            return ks_fail_at(r->err, names[i],
                              "a counter is named in full, as by Nsight Compute: dram__bytes.sum, "
                              "say. `ncu --query-metrics-mode all` lists them");
        metrics[i] =
            (ks_metric){ks_arena_strdup(r->arena, name), "", ks_node_where(r->arena, names[i])};
    }
    return ks_node_check_distinct(names, ks_node_length(list), "counter", r->err);
}

static bool read_metrics(ks_job_reader *r)
{
    ks_job *job = r->job;
    const ks_node *map = ks_node_get(r->root, "metrics");
    const ks_node *counters = ks_node_get(ks_node_get(r->root, "timing"), "counters");
    if (!ks_field_map(r, map, "metrics", KS_MAX_NAMES) ||
        !ks_field_list(r, counters, "counters", KS_MAX_NAMES))
        return false;
    job->counter_count = ks_node_length(counters);
    job->metric_count = job->counter_count + (map ? map->count : 0);
    ks_metric *metrics = ks_arena_alloc(r->arena, job->metric_count, sizeof *metrics);
    job->metrics = metrics;
    for (size_t i = 0; map && i < map->count; i++) {
        const ks_node *key = map->keys[i];
        ks_metric *metric = &metrics[job->counter_count + i];
        if (!key->text[0])
            return ks_fail_at(r->err, key, "a metric needs a name");
        metric->name = ks_arena_strdup(r->arena, key->text);
        metric->where = ks_node_where(r->arena, key);
        bool is_given = false;
        metric->text = "";
        if (!ks_key_flag(r, map->items[i], "given", &is_given) ||
            (!is_given && !read_formula(r, map->items[i], &metric->text)))
            return false;
    }
    return read_counters(r, counters, metrics);
}

static bool read_objective(ks_job_reader *r, const ks_node *node, ks_objective *objective)
{
    if (node->kind == KS_NODE_SCALAR)
        return ks_fail_at(r->err, node,
                          "say which way is better: {minimize: %.100s} or {maximize: %.100s}",
                          node->text, node->text);
    if (!ks_field_keys(r, node, "an objective", "minimize maximize minimise maximise"))
        return false;
    if (node->count != 1)
        return ks_fail_at(r->err, node,
                          "an objective is one `minimize` or `maximize`; for several, "
                          "write a list: [{minimize: a}, {maximize: b}]");
    objective->maximize = strncmp(node->keys[0]->text, "max", 3) == 0;
    objective->where = ks_node_where(r->arena, node);
    return read_formula(r, node->items[0], &objective->text);
}

static bool read_objectives(ks_job_reader *r)
{
    const ks_node *list = ks_node_get(r->root, "objective");
    size_t count = ks_node_length(list);
    if (!ks_field_list(r, list, "objective", KS_MAX_NAMES))
        return false;
    if (count == 0)
        return true;
    ks_objective *objectives = ks_arena_alloc(r->arena, count, sizeof *objectives);
    r->job->objectives = objectives;
    r->job->objective_count = count;
    for (size_t i = 0; i < count; i++)
        if (!read_objective(r, ks_node_item(list, i), &objectives[i]))
            return false;
    return true;
}

static bool read_search(ks_job_reader *r, const ks_node *map, ks_search_settings *search)
{
    const ks_node *strategy = ks_node_get(map, "strategy");
    if (map)
        search->where = ks_node_where(r->arena, strategy ? strategy : map);
    return ks_field_keys(r, map, "search",
                         "strategy budget fraction time_limit confidence seed hint") &&
           ks_field_text(r, strategy, "strategy", &search->strategy) &&
           ks_key_count(r, map, "budget", 1, INT64_MAX, &search->budget) &&
           ks_key_number(r, map, "fraction", 1e-18, 1, &search->fraction) &&
           ks_key_number(r, map, "time_limit", 1e-3, LONGEST_S, &search->time_limit_s) &&
           ks_key_number(r, map, "confidence", 0, KS_MOST_CONFIDENCE, &search->confidence) &&
           ks_key_count(r, map, "seed", 0, INT64_MAX, &search->seed) &&
           ks_field_path(r, ks_node_get(map, "hint"), "hint", &search->hint);
}

static bool read_small_count(ks_job_reader *r, const ks_node *map, const char *key, int64_t least,
                             uint32_t *count)
{
    uint64_t wide = *count;
    bool ok = ks_key_count(r, map, key, least, KS_MAX_SAMPLES, &wide);
    *count = (uint32_t)wide;
    return ok;
}

static bool read_sampling(ks_job_reader *r, const ks_node *map, ks_timing *timing)
{
    if (!read_small_count(r, map, "samples", 1, &timing->samples) ||
        !read_small_count(r, map, "min_samples", 1, &timing->min_samples) ||
        !read_small_count(r, map, "max_samples", 1, &timing->max_samples) ||
        !ks_key_number(r, map, "precision", 0, 1, &timing->precision) ||
        !ks_key_number(r, map, "max_time", 0, LONGEST_S, &timing->max_time_s) ||
        !ks_key_number(r, map, "give_up", 0, 1e9, &timing->give_up))
        return false;
    if (timing->give_up > 0 && timing->give_up <= 1)
        return ks_fail_at(r->err, ks_node_get(map, "give_up"),
                          "give_up is a multiple of the best time, so it must be over 1; 0 is off");
    if (!ks_node_get(map, "min_samples"))
        timing->min_samples = KS_MIN(timing->min_samples, timing->max_samples);
    if (!ks_node_get(map, "max_samples"))
        timing->max_samples = KS_MAX(timing->min_samples, timing->max_samples);
    return timing->min_samples <= timing->max_samples ||
           ks_fail_at(r->err, map, "min_samples is more than max_samples");
}

static bool read_timing(ks_job_reader *r, const ks_node *map, ks_timing *timing)
{
    static const char keys[] =
        "samples min_samples max_samples precision max_time l2 timeout "
        "compile_timeout compile_memory_mb give_up finalists energy energy_time timer counters";
    size_t l2 = timing->flush_l2;
    size_t timer = 0;
    bool ok =
        ks_field_keys(r, map, "timing", keys) && read_sampling(r, map, timing) &&
        ks_field_choice(r, ks_node_get(map, "l2"), "l2", "warm flush", &l2) &&
        ks_field_choice(r, ks_node_get(map, "timer"), "timer", "auto events cupti returned",
                        &timer) &&
        ks_key_number(r, map, "timeout", 1e-3, LONGEST_S, &timing->timeout_s) &&
        ks_key_number(r, map, "compile_timeout", 1e-3, LONGEST_S, &timing->compile_timeout_s) &&
        ks_key_number(r, map, "compile_memory_mb", 1, 1e9, &timing->compile_memory_mb) &&
        read_small_count(r, map, "finalists", 0, &timing->finalists) &&
        ks_key_flag(r, map, "energy", &timing->energy) &&
        ks_key_number(r, map, "energy_time", 1e-3, LONGEST_S, &timing->energy_time_s);
    timing->flush_l2 = l2 == 1;
    timing->timer = timer > KS_TIMER_CUPTI ? KS_TIMER_RETURNED : (ks_timer)timer;
    timing->samples = r->samples ? r->samples : timing->samples;
    return ok &&
           (timing->timer != KS_TIMER_RETURNED ||
            (r->job->kernel.is_function && !r->job->candidates && r->job->kernel.step_count <= 1) ||
            ks_fail_at(r->err, ks_node_get(map, "timer"),
                       "`timer: returned` needs a job of one `function`, with a `source`"));
}

static bool read_sanitizing(ks_job_reader *r, const ks_node *verify, ks_timing *timing)
{
    static const char *const tools[] = {KS_SANITIZER_TOOLS};
    const ks_node *list = ks_node_get(verify, "sanitize");
    const ks_node *on = ks_node_get(verify, "sanitize_on");
    for (size_t i = 0; i < ks_node_length(list); i++) {
        const ks_node *node = ks_node_item(list, i);
        size_t tool = ks_name_index(node->text, tools, KS_COUNT(tools));
        if (tool == KS_COUNT(tools))
            return ks_fail_at(r->err, node,
                              "sanitize lists tools of compute-sanitizer, out of memcheck, "
                              "racecheck, synccheck and initcheck; '%.100s' is none",
                              node->text);
        timing->sanitize |= 1U << tool;
    }
    size_t scope = 0;
    if (!ks_field_choice(r, on, "sanitize_on", "finalists all", &scope))
        return false;
    timing->sanitize_all =
        timing->sanitize && (scope == 1 || r->job->is_served || ks_job_has_problems(r->job));
    /* An answer is final, and earlier runs' candidates could not take part. */
    timing->finalists = r->job->is_served ? 0 : timing->finalists;
    if (on && !list)
        return ks_fail_at(r->err, on, "name the tools too: `sanitize: [memcheck, racecheck]`");
    return !timing->sanitize || timing->sanitize_all || timing->finalists > 0 ||
           ks_fail_at(r->err, list,
                      "the sanitizer runs on finalists, and this job has none; remove "
                      "`finalists: 0`, or add `sanitize_on: all`");
}

bool ks_read_settings(ks_job_reader *r)
{
    const ks_node *verify = ks_node_get(r->root, "verify");
    return read_timing(r, ks_node_get(r->root, "timing"), &r->job->timing) &&
           ks_key_number(r, verify, "coverage", 0, 1, &r->job->timing.coverage) &&
           read_sanitizing(r, verify, &r->job->timing) &&
           read_search(r, ks_node_get(r->root, "search"), &r->job->search) && read_metrics(r) &&
           read_objectives(r) &&
           (!r->job->timing.energy || !ks_job_has_problems(r->job) ||
            ks_fail_at(r->err, r->root, "energy is not measured for PyTorch solutions"));
}
