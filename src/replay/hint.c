#include "replay/hint.h"

#include "store/model_archs.h"
#include "store/results.h"
#include "store/scorer.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    ks_results *results;
    const ks_contents *contents;
    const ks_space *space;
    ks_renumbering in_file; /* of the job's parameters and workloads */
    int32_t workload, model;
    uint32_t *point;
} hinter;

/* Another tuner's record may spell 1 as true or 1.0. */
static bool find_alike(const ks_space *space, size_t param, ks_value value, uint32_t *index)
{
    double number = ks_value_number(value);
    bool whole = number == floor(number) && fabs(number) < 0x1p53;
    return ks_space_find_choice(space, param, value, index) ||
           (whole && (ks_space_find_choice(space, param, ks_int((int64_t)number), index) ||
                      ks_space_find_choice(space, param, ks_float(number), index))) ||
           ((number == 0 || number == 1) &&
            ks_space_find_choice(space, param, ks_bool(number == 1), index));
}

/* A parameter with one value here, such as a size, need not agree. */
static bool locate(const hinter *h, const ks_row *row)
{
    bool filled_in = false;
    ks_space_first(h->space, h->point);
    for (size_t p = 0; p < ks_space_param_count(h->space); p++) {
        int32_t column = h->in_file.params[p];
        filled_in = filled_in || column < 0;
        if (column >= 0 && !find_alike(h->space, p, row->params[column], &h->point[p]) &&
            ks_space_values(h->space, p).count > 1)
            return false;
    }
    if (filled_in)
        ks_space_snap(h->space, h->point);
    return ks_space_contains(h->space, h->point);
}

/* Times compare only within one workload and model, so the hints come from one. */
static bool choose_rows(hinter *h, int32_t namesake, ks_error *err)
{
    size_t models = h->contents->device_count + 1;
    size_t groups = h->contents->manifest.workload_count * models;
    size_t *counts = ks_alloc(groups, sizeof *counts);
    bool ok = true;
    for (size_t i = 0; ok && i < h->contents->row_count; i++) {
        ks_row row;
        ok = ks_results_columns(h->results, i, 0, 0, &row, err);
        if (ok && row.status == KS_STATUS_OK && locate(h, &row))
            counts[row.workload * models + (ks_results_model(h->results, row.device) + 1)]++;
    }
    size_t most = 0;
    for (size_t g = 0; g < groups; g++) {
        bool preferred = counts[g] > 0 && (int32_t)(g / models) == namesake;
        size_t merit = counts[g] + (preferred ? h->contents->row_count : 0);
        if (merit > most) {
            most = merit;
            h->workload = (int32_t)(g / models);
            h->model = (int32_t)(g % models) - 1;
        }
    }
    free(counts);
    return ok && (most > 0 || ks_fail(err, KS_BAD_INPUT,
                                      "none of its good variants is in this space; give results of "
                                      "the same kernel, or leave the hint out"));
}

/* By the job's objective if that makes sense in the file, else by the file's own. */
static bool feed(const hinter *h, const ks_manifest *job, ks_search *search, ks_error *err)
{
    ks_manifest judge = h->contents->manifest;
    judge.objectives = job->objectives;
    judge.objective_count = 1;
    ks_error ignored;
    ks_scorer *scorer = ks_scorer_create(&judge, &ignored);
    if (!scorer)
        scorer = ks_scorer_create(&h->contents->manifest, err);
    bool ok = scorer && ks_find_archs(h->results, err);
    ks_column_set columns = ok ? ks_scorer_columns(scorer) | ks_arch_columns() : 0;
    for (size_t i = 0; ok && i < h->contents->row_count; i++) {
        ks_row row;
        ok = ks_results_columns(h->results, i, columns, 0, &row, err);
        if (ok && row.workload == h->workload && row.status != KS_STATUS_COMPILED &&
            ks_counts_for_model(h->results, &row, h->model) && locate(h, &row))
            ks_search_hint(search, h->point, ks_scorer_cost(scorer, &row));
    }
    ks_scorer_destroy(scorer);
    return ok;
}

bool ks_hint_search(const char *path, const ks_manifest *manifest, size_t workload,
                    const ks_space *space, ks_search *search, ks_error *err)
{
    hinter h = {.results = ks_results_open(path, err), .space = space};
    if (!h.results) {
        ks_error_prefix(err, "hint");
        return false;
    }
    ks_arena arena = {0};
    h.contents = ks_results_contents(h.results);
    h.in_file = ks_manifest_renumber(manifest, &h.contents->manifest, &arena);
    h.point = ks_arena_alloc(&arena, manifest->param_count, sizeof *h.point);
    bool related = manifest->param_count == 0;
    for (size_t p = 0; p < manifest->param_count; p++)
        related = related || h.in_file.params[p] >= 0;
    bool ok = (related ||
               ks_fail(err, KS_BAD_INPUT,
                       "it has none of this job's parameters; give results of the same kernel")) &&
              choose_rows(&h, h.in_file.workloads[workload], err) &&
              feed(&h, manifest, search, err);
    if (!ok)
        ks_error_prefix(err, "hint %s", path);
    ks_arena_free(&arena);
    ks_results_close(h.results);
    return ok;
}
