/* Decides which of a file's rows stand, and tells the searches about them. */
#include "sweep/state.h"

#include <math.h>
#include <string.h>

typedef struct {
    ks_coordinator *c;
    const ks_contents *contents;
    ks_renumbering numbers;
    ks_value *values;
} resumption;

static ks_lane *lane_of(const ks_coordinator *c, size_t model, int32_t workload)
{
    return &c->lanes[model * c->job->workload_count + (size_t)workload];
}

static bool is_of_model(const resumption *self, int32_t device, const ks_model *model)
{
    if (device < 0)
        return false;
    const ks_device_info *info = &self->contents->devices[device];
    return strcmp(info->kind, model->limits.kind) == 0 &&
           strcmp(info->name, model->limits.name) == 0;
}

/* `ksweep compile` promises a full cache, so a row whose program has left it does not count. */
static bool has_left_cache(ks_coordinator *c, const ks_lane *lane)
{
    ks_variant variant;
    ks_program program;
    ks_error err;
    ks_maker_reset(c->study->maker);
    return ks_variant_make(c->study->maker, lane->workload, c->point, &variant, &err) &&
           !ks_stencil_is_open(variant.stencil) &&
           ks_variant_program(&variant, lane->model->target, &program, &err) &&
           ks_programs_cache_lacks(c->programs, ks_program_key(c->study->maker, &program));
}

static bool stands(const resumption *self, const ks_lane *lane, const ks_row *row)
{
    ks_coordinator *c = self->c;
    bool same_arch = row->arch == lane->model->arch;
    if (c->options->retry >> row->status & 1)
        return false;
    if (c->options->compile_only)
        return same_arch && (row->status != KS_STATUS_COMPILED || !has_left_cache(c, lane));
    /* What `ksweep compile` could not compile is not tried again while a GPU waits. */
    if (row->device < 0)
        return same_arch &&
               (row->status == KS_STATUS_COMPILE_ERROR || row->status == KS_STATUS_COMPILE_TIMEOUT);
    return is_of_model(self, row->device, lane->model);
}

static bool check_candidate(ks_coordinator *c, const ks_row *row, ks_error *err)
{
    ks_variant variant;
    ks_error unlaunchable;
    ks_maker_reset(c->study->maker);
    ks_variant_make(c->study->maker, (size_t)row->workload, c->point, &variant, &unlaunchable);
    if (variant.candidate_key == row->candidate_key || row->candidate_key < 0 ||
        c->options->retry >> row->status & 1)
        return true;
    return ks_fail(err, KS_BAD_INPUT,
                   "cannot resume %s: the candidate '%s' has changed; give it a new id, or "
                   "use another output or --overwrite",
                   c->options->output, row->params[0].s);
}

static bool take_row(resumption *self, ks_row row, ks_error *err)
{
    ks_coordinator *c = self->c;
    row.workload = self->numbers.workloads[row.workload];
    for (size_t p = 0; p < row.param_count; p++)
        self->values[self->numbers.params[p]] = row.params[p];
    row.params = self->values;
    row.metrics = NULL;
    row.metric_count = 0;
    c->good += row.status == KS_STATUS_OK ||
               (row.status == KS_STATUS_COMPILED && c->options->compile_only);
    c->job_works = c->job_works || row.status == KS_STATUS_OK;
    if (row.workload < 0 || !ks_space_locate(c->study->spaces[row.workload], row.params, c->point))
        return true;
    if (c->job->candidates && !check_candidate(c, &row, err))
        return false;
    for (size_t model = 0; model < c->model_count; model++) {
        ks_lane *lane = lane_of(c, model, row.workload);
        if (!stands(self, lane, &row))
            continue;
        ks_agenda_learn(c, lane, c->point, &row);
        lane->proposals = KS_MAX(lane->proposals, row.proposal + 1);
        if (row.device >= 0 || c->options->compile_only)
            lane->earlier_s = fmax(lane->earlier_s, row.elapsed_s);
        c->progress.earlier++;
        c->progress.failed += row.status > KS_STATUS_COMPILED;
    }
    return true;
}

static bool objective_is_unchanged(const ks_manifest *old, const ks_manifest *fresh)
{
    bool same = old->metric_count == fresh->metric_count &&
                old->objectives[0].maximize == fresh->objectives[0].maximize &&
                strcmp(old->objectives[0].text, fresh->objectives[0].text) == 0;
    for (size_t i = 0; same && i < old->metric_count; i++)
        same = strcmp(old->metrics[i].text, fresh->metrics[i].text) == 0;
    return same;
}

static void note_finals(const resumption *self)
{
    const ks_coordinator *c = self->c;
    if (!objective_is_unchanged(&self->contents->manifest, &c->study->manifest))
        return;
    for (size_t i = 0; i < self->contents->final_count; i++) {
        const ks_final *final = &self->contents->finals[i];
        int32_t workload = self->numbers.workloads[final->workload];
        for (size_t model = 0; workload >= 0 && model < c->model_count; model++)
            if (is_of_model(self, final->device, &c->models[model]))
                lane_of(c, model, workload)->needs_finals = false;
    }
}

bool ks_resume(ks_coordinator *c, ks_results *previous, ks_error *err)
{
    const ks_contents *contents = ks_results_contents(previous);
    resumption self = {
        .c = c,
        .contents = contents,
        .numbers = ks_manifest_renumber(&contents->manifest, &c->study->manifest, &c->arena),
        .values = ks_arena_alloc(&c->arena, c->job->param_count, sizeof(ks_value))};
    for (size_t i = 0; i < contents->row_count; i++) {
        ks_row row;
        if (!ks_results_row(previous, i, 0, &row, err) || !take_row(&self, row, err))
            return false;
    }
    note_finals(&self);
    return true;
}
