#include "store/manifest.h"

#include "base/map.h"
#include "language/language.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Of items whose first member is their name. */
static const char *name_at(const void *items, size_t index, size_t size)
{
    return *(const char *const *)((const char *)items + index * size);
}

/* Its index, or -1. */
static int32_t find_name(const void *items, size_t count, size_t size, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(name_at(items, i, size), name) == 0)
            return (int32_t)i;
    return -1;
}

#define FIND(manifest, kind, name)                                                                 \
    find_name((manifest)->kind##s, (manifest)->kind##_count, sizeof *(manifest)->kind##s, name)

static ks_key name_key(const void *items, size_t index, size_t size)
{
    const char *name = name_at(items, index, size);
    return ks_key_of(name, strlen(name));
}

/* For each workload of `from`, its index in `to`, or -1. There can be thousands. */
static int32_t *match_workloads(const ks_manifest *from, const ks_manifest *to, ks_arena *arena)
{
    ks_map places = {0};
    for (size_t i = to->workload_count; i-- > 0;)
        ks_map_put(&places, name_key(to->workloads, i, sizeof(ks_workload)), i);
    int32_t *matches = ks_arena_alloc(arena, from->workload_count, sizeof *matches);
    for (size_t i = 0; i < from->workload_count; i++) {
        uint64_t place = ks_map_get(&places, name_key(from->workloads, i, sizeof(ks_workload)));
        matches[i] = place == KS_ABSENT ? -1 : (int32_t)place;
    }
    ks_map_free(&places);
    return matches;
}

static bool check_names(const void *items, size_t count, size_t size, ks_error *err)
{
    ks_map seen = {0};
    size_t i = 0;
    while (i < count && ks_map_put(&seen, name_key(items, i, size), i) == KS_ABSENT)
        i++;
    ks_map_free(&seen);
    return i == count ||
           ks_fail(err, KS_BAD_INPUT, "the name '%s' is given twice", name_at(items, i, size));
}

bool ks_manifest_check_names(const ks_manifest *self, ks_error *err)
{
    return check_names(self->params, self->param_count, sizeof(ks_param), err) &&
           check_names(self->constants, self->constant_count, sizeof(ks_constant), err) &&
           check_names(self->workloads, self->workload_count, sizeof(ks_workload), err) &&
           check_names(self->metrics, self->metric_count, sizeof(ks_metric), err);
}

static const char *joined_sources(const ks_kernel *kernel, ks_arena *arena)
{
    ks_buf all = {0};
    for (size_t i = 0; i < kernel->source_count; i++) {
        if (all.size > 0 && all.data[all.size - 1] != '\n')
            ks_buf_add_text(&all, "\n");
        ks_buf_add_text(&all, kernel->sources[i].text);
    }
    return ks_buf_keep(&all, arena);
}

static const char *text_of(ks_rule rule)
{
    return rule.expr ? ks_expr_text(rule.expr) : "";
}

static const ks_tuned_option *tuned_options_of(const ks_job *job, ks_arena *arena)
{
    ks_tuned_option *options = ks_arena_alloc(arena, job->tuned_option_count, sizeof *options);
    for (size_t i = 0; i < job->tuned_option_count; i++)
        options[i] =
            (ks_tuned_option){job->tuned_options[i].name, text_of(job->tuned_options[i].value)};
    return options;
}

ks_manifest ks_manifest_of_job(const ks_job *job, ks_arena *arena)
{
    const ks_kernel *reference = job->reference ? &job->reference->kernel : NULL;
    const ks_rule *problem_size = job->kernel.launch.problem_size;
    return (ks_manifest){
        .name = job->name,
        .kernel = job->kernel.name ? job->kernel.name : "",
        .language = job->kernel.language->name,
        .licence = job->licence ? job->licence : "",
        .job_path = job->path,
        .job_text = job->text,
        .reference_kernel = reference ? reference->name : "",
        .reference_source = reference ? joined_sources(reference, arena) : "",
        .is_function = job->kernel.is_function,
        .reference_differs = reference && (reference->is_function || reference->step_count > 0 ||
                                           reference->argument_count > 0),
        .problem_size = {text_of(problem_size[0]), text_of(problem_size[1]),
                         text_of(problem_size[2])},
        .options = job->options,
        .option_count = job->option_count,
        .tuned_options = tuned_options_of(job, arena),
        .tuned_option_count = job->tuned_option_count,
        .libraries = job->libraries,
        .library_count = job->library_count,
        .headers = job->headers,
        .header_count = job->header_count,
        .params = job->params,
        .param_count = job->param_count,
        .constants = job->constants,
        .constant_count = job->constant_count,
        .workloads = job->workloads,
        .workload_count = job->workload_count,
        .metrics = job->metrics,
        .metric_count = job->metric_count,
        .objectives = job->objectives,
        .objective_count = job->objective_count,
        .timing = job->timing,
        .facets = job->facets,
        .facet_count = job->facet_count,
    };
}

static int compare_facets(const void *a, const void *b)
{
    return strcmp(((const ks_facet *)a)->name, ((const ks_facet *)b)->name);
}

ks_hex ks_manifest_identity(const ks_manifest *manifest)
{
    ks_facet *facets = ks_copy(manifest->facets, manifest->facet_count * sizeof *facets);
    qsort(facets, manifest->facet_count, sizeof *facets, compare_facets);
    ks_buf all = {0};
    for (size_t i = 0; i < manifest->facet_count; i++) {
        ks_put_text(&all, facets[i].name);
        ks_buf_add(&all, &facets[i].digest, sizeof facets[i].digest);
    }
    ks_digest digest = ks_sha256(ks_buf_text(&all), all.size);
    ks_buf_free(&all);
    free(facets);
    return ks_digest_hex(&digest);
}

/* Starts the next item of a list of changes. */
static ks_buf *next(ks_buf *changes)
{
    ks_buf_add_text(changes, changes->size > 0 ? ", " : "");
    return changes;
}

static void list_facets(ks_buf *changes, const ks_manifest *old, const ks_manifest *fresh)
{
    for (size_t i = 0; i < fresh->facet_count; i++) {
        const ks_facet *facet = &fresh->facets[i];
        int32_t was = FIND(old, facet, facet->name);
        if (was < 0 || memcmp(&old->facets[was].digest, &facet->digest, sizeof facet->digest) != 0)
            ks_buf_printf(next(changes), "%s%s", facet->name, was < 0 ? " (added)" : "");
    }
    for (size_t i = 0; i < old->facet_count; i++)
        if (FIND(fresh, facet, old->facets[i].name) < 0)
            ks_buf_printf(next(changes), "%s (removed)", old->facets[i].name);
}

/* A job's facet has all its parameters, but for those of candidates, which may come and go. */
static bool agree_on_params(const ks_manifest *old, const ks_manifest *fresh)
{
    int32_t was = FIND(old, facet, "parameter names");
    int32_t is = FIND(fresh, facet, "parameter names");
    return was >= 0 && is >= 0 &&
           memcmp(&old->facets[was].digest, &fresh->facets[is].digest, sizeof(ks_digest)) == 0;
}

static void list_params(ks_buf *changes, const ks_manifest *old, const ks_manifest *fresh)
{
    for (size_t i = 0; i < fresh->param_count; i++) {
        const ks_param *param = &fresh->params[i];
        int32_t was = FIND(old, param, param->name);
        if (was < 0 || old->params[was].define != param->define)
            ks_buf_printf(next(changes), "parameter '%s' (%s)", param->name,
                          was < 0 ? "added" : "its `define`");
    }
    for (size_t i = 0; i < old->param_count; i++)
        if (FIND(fresh, param, old->params[i].name) < 0)
            ks_buf_printf(next(changes), "parameter '%s' (removed)", old->params[i].name);
}

static void list_constants(ks_buf *changes, const ks_manifest *old, const ks_manifest *fresh)
{
    ks_arena arena = {0};
    const int32_t *matches = match_workloads(fresh, old, &arena);
    for (size_t w = 0; w < fresh->workload_count; w++) {
        const ks_workload *workload = &fresh->workloads[w];
        int32_t before = matches[w];
        for (size_t i = 0; before >= 0 && i < fresh->constant_count; i++) {
            int32_t was = FIND(old, constant, fresh->constants[i].name);
            if (was < 0 || !(old->constants[was].binding || fresh->constants[i].binding) ||
                ks_value_same(old->workloads[before].constants[was], workload->constants[i]))
                continue;
            ks_buf_printf(next(changes), "constant '%s' of workload '%s' (from ",
                          fresh->constants[i].name, workload->name);
            ks_value_print(changes, old->workloads[before].constants[was]);
            ks_buf_add_text(changes, " to ");
            ks_value_print(changes, workload->constants[i]);
            ks_buf_add_text(changes, ")");
        }
    }
    ks_arena_free(&arena);
}

bool ks_manifest_agrees(const ks_manifest *old, const ks_manifest *fresh, ks_error *err)
{
    enum { SHOWN_BYTES = 1000 };
    ks_buf changes = {0};
    list_facets(&changes, old, fresh);
    if (changes.size == 0 && strcmp(old->kernel, fresh->kernel) != 0)
        ks_buf_printf(&changes, "kernel (from '%s' to '%s')", old->kernel, fresh->kernel);
    if (!agree_on_params(old, fresh))
        list_params(&changes, old, fresh);
    list_constants(&changes, old, fresh);
    bool agrees = changes.size == 0;
    if (!agrees)
        ks_error_set(err, KS_BAD_INPUT, "%.*s%s", SHOWN_BYTES, changes.data,
                     changes.size > SHOWN_BYTES ? "..." : "");
    ks_buf_free(&changes);
    return agrees;
}

/* The constants of a workload that only `old` has, in the order of `fresh`. */
static const ks_value *carried_constants(const ks_manifest *old, const ks_manifest *fresh,
                                         const ks_workload *workload, ks_arena *arena)
{
    ks_value *values = ks_arena_alloc(arena, fresh->constant_count, sizeof *values);
    for (size_t i = 0; i < fresh->constant_count; i++) {
        int32_t was = FIND(old, constant, fresh->constants[i].name);
        values[i] = was < 0 ? ks_float(NAN) : workload->constants[was];
    }
    return values;
}

static void join_workloads(ks_manifest *joined, const ks_manifest *old, const ks_manifest *fresh,
                           ks_arena *arena)
{
    ks_workload *all =
        ks_arena_alloc(arena, old->workload_count + fresh->workload_count, sizeof *all);
    const int32_t *in_fresh = match_workloads(old, fresh, arena);
    const int32_t *in_old = match_workloads(fresh, old, arena);
    size_t count = 0;
    for (; count < old->workload_count; count++) {
        int32_t now = in_fresh[count];
        all[count] = now < 0 ? old->workloads[count] : fresh->workloads[now];
        if (now < 0)
            all[count].constants = carried_constants(old, fresh, &all[count], arena);
    }
    for (size_t i = 0; i < fresh->workload_count; i++)
        if (in_old[i] < 0)
            all[count++] = fresh->workloads[i];
    joined->workloads = all;
    joined->workload_count = count;
}

ks_manifest ks_manifest_join(const ks_manifest *old, const ks_manifest *fresh, ks_arena *arena)
{
    ks_manifest joined = *fresh;
    ks_param *params = ks_arena_alloc(arena, old->param_count + fresh->param_count, sizeof *params);
    for (joined.param_count = 0; joined.param_count < old->param_count; joined.param_count++)
        params[joined.param_count] = old->params[joined.param_count];
    for (size_t i = 0; i < fresh->param_count; i++)
        if (FIND(old, param, fresh->params[i].name) < 0)
            params[joined.param_count++] = fresh->params[i];
    joined.params = params;
    join_workloads(&joined, old, fresh, arena);
    ks_metric *metrics =
        ks_arena_alloc(arena, old->metric_count + fresh->metric_count, sizeof *metrics);
    for (size_t i = 0; i < fresh->metric_count; i++)
        metrics[i] = fresh->metrics[i];
    for (size_t i = 0; i < old->metric_count; i++)
        if (!old->metrics[i].text[0] && FIND(fresh, metric, old->metrics[i].name) < 0)
            metrics[joined.metric_count++] = old->metrics[i];
    joined.metrics = metrics;
    return joined;
}

ks_renumbering ks_manifest_renumber(const ks_manifest *from, const ks_manifest *to, ks_arena *arena)
{
    int32_t *params = ks_arena_alloc(arena, from->param_count, sizeof *params);
    const int32_t *workloads = match_workloads(from, to, arena);
    int32_t *metrics = ks_arena_alloc(arena, from->metric_count, sizeof *metrics);
    for (size_t i = 0; i < from->param_count; i++)
        params[i] = FIND(to, param, from->params[i].name);
    for (size_t i = 0; i < from->metric_count; i++)
        metrics[i] = FIND(to, metric, from->metrics[i].name);
    ks_value *row_params = ks_arena_alloc(arena, to->param_count, sizeof *row_params);
    double *row_metrics = ks_arena_alloc(arena, to->metric_count, sizeof *row_metrics);
    return (ks_renumbering){params,      workloads,       metrics,         row_params,
                            row_metrics, to->param_count, to->metric_count};
}

void ks_renumber_row(const ks_renumbering *order, ks_row *row)
{
    for (size_t i = 0; i < order->param_count; i++)
        order->row_params[i] = ks_float(NAN);
    for (size_t i = 0; i < row->param_count; i++)
        order->row_params[order->params[i]] = row->params[i];
    for (size_t i = 0; i < order->metric_count; i++)
        order->row_metrics[i] = NAN;
    for (size_t i = 0; i < row->metric_count; i++)
        if (order->metrics[i] >= 0)
            order->row_metrics[order->metrics[i]] = row->metrics[i];
    row->workload = order->workloads[row->workload];
    row->params = order->row_params;
    row->metrics = order->row_metrics;
    row->param_count = order->param_count;
    row->metric_count = order->metric_count;
}

const ks_value *ks_pad_params(const ks_value *params, size_t had, size_t count, ks_arena *arena)
{
    if (had >= count)
        return params;
    ks_value *padded = ks_arena_alloc(arena, count, sizeof *padded);
    for (size_t i = 0; i < count; i++)
        padded[i] = i < had ? params[i] : ks_float(NAN);
    return padded;
}
