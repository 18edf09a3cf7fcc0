#include "sweep/resume.h"

#include "job_file/candidates.h"
#include "job_file/licence.h"
#include "job_file/target.h"
#include "sweep/row_toolchain.h"
#include "sweep/toolchain.h"

#include <math.h>
#include <string.h>

typedef struct {
    const ks_job_parts *parts;
    const ks_contents *contents;
    ks_renumbering numbers;
    ks_value *values;
    double *metrics;
    uint32_t *point;
    int32_t *models; /* for each of the file's devices, from -1: this run's model, or -1 */
    ks_earlier *earlier;
    ks_toolchain toolchain;
    ks_origins origins;
    uint64_t outdated, outside; /* the second: of variants that the job no longer has */
    const ks_origin *first_outdated;
    ks_results *previous;
    ks_error *err;
    bool has_failed;
    /* For one row. */
    ks_answered_row answered;
    ks_arena scratch, answer_arena;
} resumption;

static const ks_lane *lane_of(const resumption *self, size_t model, int32_t workload)
{
    return &self->parts->lanes.items[model * self->parts->job->job->workload_count + workload];
}

static bool is_of_model(const resumption *self, int32_t device, const ks_device_model *model)
{
    return self->models[device] == model - self->parts->lanes.models;
}

static int32_t *find_models(const ks_contents *contents, const ks_lanes *lanes, ks_arena *arena)
{
    int32_t *models = ks_arena_alloc(arena, contents->device_count + 1, sizeof *models);
    *models++ = -1;
    for (size_t d = 0; d < contents->device_count; d++) {
        models[d] = -1;
        for (size_t m = 0; m < lanes->model_count; m++)
            if (strcmp(contents->devices[d].kind, lanes->models[m].limits.kind) == 0 &&
                strcmp(contents->devices[d].name, lanes->models[m].limits.name) == 0)
                models[d] = (int32_t)m;
    }
    return models;
}

static const char *text_of(resumption *self, const ks_row *row, ks_text_kind kind)
{
    const char *text =
        ks_row_text(self->previous, (size_t)row->index, kind, &self->scratch, self->err);
    self->has_failed |= !text;
    return text ? text : "";
}

static ks_variant variant_of(resumption *self, const ks_row *row)
{
    ks_arena_reset(&self->scratch);
    return ks_source_generated(
        self->parts->job->source, (size_t)row->workload, self->point,
        self->parts->generations ? text_of(self, row, KS_TEXT_GENERATED) : NULL, &self->scratch);
}

static bool is_retried(const resumption *self, const ks_row *row)
{
    return self->parts->options->retry >> row->status & 1;
}

/* `ksweep compile` promises a full cache, so a row whose program has left it does not count. */
static bool has_left_cache(resumption *self, const ks_lane *lane, const ks_row *row)
{
    ks_variant variant = variant_of(self, row);
    return ks_program_table_cache_lacks(self->parts->programs, &variant, &lane->model->target);
}

static const char *licence_in(const char *meta, ks_arena *arena)
{
    json_t *keys = json_loads(meta, 0, NULL);
    const char *licence = ks_stated_licence(keys, arena);
    json_decref(keys);
    return licence;
}

/* A candidate that could not be used has no key, and may have been mended. A corpus may change. A
 * candidate's other metadata is not worth a measurement, but its old licence must not go out. */
static bool is_of_earlier_text(resumption *self, const ks_row *row)
{
    const ks_job *job = self->parts->job->job;
    if (!job->candidates || job->is_served || job->generator)
        return false;
    if (row->candidate_key < 0)
        return true;
    ks_variant now = variant_of(self, row);
    const char *meta = text_of(self, row, KS_TEXT_META);
    if (ks_job_is_corpus(job))
        return now.candidate_key != row->candidate_key || strcmp(now.meta, meta) != 0;
    return now.candidate_key >= 0 && strcmp(now.meta, meta) != 0 &&
           strcmp(licence_in(now.meta, &self->scratch), licence_in(meta, &self->scratch)) != 0;
}

static bool stands(resumption *self, const ks_lane *lane, const ks_row *row)
{
    bool same_arch = row->arch == ks_arch_number(lane->model->target.arch);
    if (is_retried(self, row) || is_of_earlier_text(self, row))
        return false;
    if (self->parts->options->compile_only)
        return same_arch && (row->status != KS_STATUS_COMPILED || !has_left_cache(self, lane, row));
    /* What `ksweep compile` could not compile is not tried again while a GPU waits. */
    if (row->device < 0)
        return same_arch &&
               (row->status == KS_STATUS_COMPILE_ERROR || row->status == KS_STATUS_COMPILE_TIMEOUT);
    return is_of_model(self, row->device, lane->model);
}

/* Puts the row's values in the job's order. False if it has one that no candidate has any more. */
static bool take_values(resumption *self, ks_row *row)
{
    size_t count = self->parts->job->job->param_count;
    bool has_all = true;
    for (size_t p = 0; p < count; p++)
        self->values[p] = ks_float(NAN);
    for (size_t p = 0; p < row->param_count; p++) {
        if (self->numbers.params[p] >= 0)
            self->values[self->numbers.params[p]] = row->params[p];
        else
            has_all = has_all && ks_value_same(row->params[p], ks_float(NAN));
    }
    row->params = self->values;
    row->param_count = count;
    return has_all;
}

/* Counters and given metrics cannot be worked out again. */
static void take_metrics(resumption *self, ks_row *row)
{
    size_t count = self->parts->job->job->metric_count;
    for (size_t i = 0; i < count; i++)
        self->metrics[i] = NAN;
    for (size_t i = 0; i < row->metric_count; i++)
        if ((size_t)self->numbers.metrics[i] < count)
            self->metrics[self->numbers.metrics[i]] = row->metrics[i];
    row->metrics = count ? self->metrics : NULL;
    row->metric_count = count;
}

/* Any of a candidate's variants has its key, even if the row's own is no longer among them. */
static bool has_changed(resumption *self, const ks_space *space, const ks_row *row)
{
    if (!ks_source_is_outside(self->parts->job->source) || row->candidate_key < 0 ||
        self->parts->generations || is_retried(self, row) ||
        !ks_space_find_choice(space, 0, row->params[0], self->point))
        return false;
    ks_space_snap(space, self->point);
    int64_t key = variant_of(self, row).candidate_key;
    return key >= 0 && key != row->candidate_key;
}

/* `ksweep compile` had to assume a count of multiprocessors, which its programs may have seen. */
static bool assumed_another_count(const resumption *self, const ks_lane *lane, const ks_row *row)
{
    return row->device < 0 && !self->parts->options->compile_only &&
           self->parts->job->job->target->multiprocessors &&
           lane->model->limits.multiprocessors !=
               ks_usual_multiprocessors(lane->model->target.arch);
}

/* A row without a device belongs to the architecture that its run asked for. */
static bool is_for_arch(const ks_origin *origin, const ks_device_model *model)
{
    return !*origin->run_arch || strcmp(origin->run_arch, model->target.arch) == 0;
}

/* Returns on how many models the row stands. */
static size_t tell_lanes(resumption *self, const ks_row *row, const ks_origin *origin)
{
    const ks_job_parts *parts = self->parts;
    size_t standing = 0;
    for (size_t model = 0; model < parts->lanes.model_count; model++) {
        const ks_lane *lane = lane_of(self, model, row->workload);
        if (row->device < 0 && !is_for_arch(origin, lane->model))
            continue;
        if (!ks_toolchain_built(&self->toolchain, lane->model, origin) ||
            !stands(self, lane, row) || assumed_another_count(self, lane, row)) {
            self->earlier->may_be_replaced |=
                row->device < 0 || is_of_model(self, row->device, lane->model);
            continue;
        }
        ks_proposer_tell(parts->proposer, lane, self->point,
                         ks_leaders_offer(parts->leaders, lane, self->point, row));
        ks_proposer_note_needs(parts->proposer, lane, self->point, row);
        ks_proposer_go_on_from(parts->proposer, lane, row->proposal,
                               row->device >= 0 || parts->options->compile_only ? row->elapsed_s
                                                                                : 0);
        self->earlier->rows++;
        self->earlier->failed += row->status > KS_STATUS_COMPILED;
        self->earlier->any_succeeded |= row->status <= KS_STATUS_COMPILED;
        standing++;
        self->answered.lane = lane;
        self->has_failed =
            self->has_failed ||
            (parts->client && !ks_client_remember(parts->client, &self->answered, self->err));
    }
    return standing;
}

/* Spares the generator a variant that this run will measure, or may time again in its finals. */
static bool keep_generation(resumption *self, const ks_row *row, size_t standing)
{
    const ks_job_parts *parts = self->parts;
    bool is_needed = standing < parts->lanes.model_count;
    for (size_t model = 0; model < parts->lanes.model_count; model++)
        is_needed |=
            ks_leaders_has(parts->leaders, lane_of(self, model, row->workload), self->point);
    if (!is_needed)
        return true;
    ks_arena_reset(&self->scratch);
    ks_generation made = {KS_STATUS_COMPILED, .text = text_of(self, row, KS_TEXT_GENERATED)};
    if (!made.text[0] && is_retried(self, row))
        return true;
    if (!made.text[0])
        made = (ks_generation){row->status, .text = text_of(self, row, KS_TEXT_LOG)};
    return ks_generations_keep(parts->generations, (size_t)row->workload, self->point[0], made,
                               self->err);
}

/* Whether it is a failure that this run may replace, having another compiler or architecture. */
static bool is_outdated(const resumption *self, const ks_row *row, const ks_origin *origin)
{
    bool outdated = false;
    for (size_t i = 0; row->status > KS_STATUS_COMPILED && i < self->parts->lanes.model_count;
         i++) {
        const ks_device_model *model = &self->parts->lanes.models[i];
        outdated |= (row->device < 0 ? is_for_arch(origin, model)
                                     : is_of_model(self, row->device, model)) &&
                    !ks_toolchain_built(&self->toolchain, model, origin);
    }
    return outdated;
}

/* Takes a row whose parameters are still in the file's order. */
static bool prepare_answer(resumption *self, size_t index, const ks_row *row, ks_error *err)
{
    ks_arena *arena = &self->answer_arena;
    ks_arena_reset(arena);
    ks_named_values params = {.items =
                                  ks_arena_alloc(arena, row->param_count, sizeof(ks_named_value))};
    for (size_t p = 0; p < row->param_count; p++)
        if (!ks_param_is_absent(row->params[p]))
            params.items[params.count++] =
                (ks_named_value){self->contents->manifest.params[p].name, row->params[p]};
    ks_buf log = {0};
    bool ok = ks_results_text(self->previous, index, KS_TEXT_LOG, &log, err);
    self->answered =
        (ks_answered_row){.row = row, .params = params, .log = ks_buf_keep(&log, arena)};
    return ok;
}

/* A time counts even if its variant has left the space, since it can still be named the best. */
static bool check_time(resumption *self, const ks_row *row, const ks_origin *origin, ks_error *err)
{
    int32_t model = self->models[row->device];
    if (row->status != KS_STATUS_OK || model < 0 || self->parts->options->compile_only)
        return true;
    self->earlier->timer = origin->is_by_cupti ? KS_TIMER_CUPTI : KS_TIMER_EVENTS;
    if (ks_toolchain_check(&self->toolchain, &self->parts->lanes.models[model], origin, err))
        return true;
    ks_error_prefix(err, "cannot resume %s", self->parts->options->output);
    return false;
}

static bool take_row(resumption *self, size_t index, ks_row row, ks_error *err)
{
    const ks_job_parts *parts = self->parts;
    bool compile_only = parts->options->compile_only;
    if (parts->client && !prepare_answer(self, index, &row, err))
        return false;
    row.workload = self->numbers.workloads[row.workload];
    bool has_all_values = take_values(self, &row);
    take_metrics(self, &row);
    self->earlier->any_ran |= row.status == KS_STATUS_OK;
    self->earlier->any_succeeded |= row.status == KS_STATUS_OK && !compile_only;
    if (row.workload < 0)
        return true;
    row.index = (int64_t)index;
    const ks_origin *origin = ks_origin_of(&self->origins, index, &row, err);
    if (!origin || !check_time(self, &row, origin, err))
        return false;
    const ks_space *space = ks_source_space(parts->job->source, row.workload);
    bool may_come = parts->client && parts->job->job->candidates;
    if (!may_come && !ks_job_is_corpus(parts->job->job) && has_changed(self, space, &row))
        return ks_fail(err, KS_BAD_INPUT,
                       "cannot resume %s: the candidate '%s' has changed; give it a new id, or "
                       "use another output or --overwrite",
                       parts->options->output, row.params[0].s);
    if (!may_come && (!has_all_values || !ks_space_locate(space, row.params, self->point))) {
        self->outside++;
        return true;
    }
    size_t standing = tell_lanes(self, &row, origin);
    if (!standing && is_outdated(self, &row, origin) && self->outdated++ == 0)
        self->first_outdated = origin;
    return (!parts->generations || keep_generation(self, &row, standing)) && !self->has_failed;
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

static void keep_finals(const resumption *self)
{
    const ks_lanes *lanes = &self->parts->lanes;
    const ks_manifest *old = &self->contents->manifest;
    /* A run that was stopped may not have got as far as the tools that it added. */
    uint32_t tools_run = self->contents->complete ? old->timing.sanitize : 0;
    if (!objective_is_unchanged(old, &self->parts->job->manifest) ||
        self->parts->job->job->timing.sanitize & ~tools_run)
        return;
    for (size_t i = 0; i < self->contents->final_count; i++) {
        const ks_final *final = &self->contents->finals[i];
        int32_t workload = self->numbers.workloads[final->workload];
        for (size_t model = 0; workload >= 0 && model < lanes->model_count; model++)
            if (is_of_model(self, final->device, &lanes->models[model]))
                ks_leaders_keep_finals(self->parts->leaders, lane_of(self, model, workload));
    }
}

static bool take_rows(resumption *self, ks_error *err)
{
    const ks_job_parts *parts = self->parts;
    ks_column_set columns = ks_scorer_columns(parts->job->scorer) | KS_COLUMN(run) |
                            KS_COLUMN(arch) | KS_COLUMN(timer) | KS_COLUMN(proposal) |
                            KS_COLUMN(elapsed_s) | KS_COLUMN(candidate_key) | KS_COLUMN(time_ms) |
                            KS_COLUMN(compile_ms) | KS_COLUMN(run_ms);
    if (ks_proposer_learns(parts->proposer))
        columns |= KS_COLUMN(block) | KS_COLUMN(registers) | KS_COLUMN(static_shared_bytes);
    if (parts->client) /* it is answered with whole rows */
        columns = KS_ALL_COLUMNS;
    for (size_t i = 0; i < self->contents->row_count; i++) {
        ks_row row;
        if (!ks_results_columns(self->previous, i, columns, parts->client ? KS_READ_SAMPLES : 0,
                                &row, err) ||
            !take_row(self, i, row, err))
            return false;
    }
    return true;
}

bool ks_resume(const ks_job_parts *parts, ks_results *previous, ks_earlier *earlier, ks_error *err)
{
    const ks_contents *contents = ks_results_contents(previous);
    size_t param_count = parts->job->job->param_count;
    ks_arena arena = {0};
    resumption self = {
        .parts = parts,
        .contents = contents,
        .numbers = ks_manifest_renumber(&contents->manifest, &parts->job->manifest, &arena),
        .values = ks_arena_alloc(&arena, param_count, sizeof(ks_value)),
        .metrics = ks_arena_alloc(&arena, parts->job->job->metric_count, sizeof(double)),
        .point = ks_arena_alloc(&arena, param_count, sizeof(uint32_t)),
        .models = find_models(contents, &parts->lanes, &arena),
        .earlier = earlier,
        .previous = previous,
        .err = err,
        .toolchain = ks_toolchain_of(parts->job->job, parts->cluster->compilers),
        .origins = {.results = previous, .arena = &arena}};
    ks_file_state file = {contents->row_count, contents->run_count,
                          contents->run_count ? contents->runs[contents->run_count - 1].start_s
                                              : 0};
    bool ok = ks_bookmark_restore(parts, file, earlier) || take_rows(&self, err);
    earlier->is_complete = contents->complete;
    keep_finals(&self);
    if (ok && self.outdated > 0)
        ks_notify(parts->observer, KS_NOTE,
                  "%s has %llu failure%s from another compiler or architecture (%s), which will be "
                  "tried again",
                  parts->options->output, (unsigned long long)self.outdated,
                  self.outdated > 1 ? "s" : "", ks_origin_words(self.first_outdated, &arena));
    if (ok && self.outside > 0 && ks_job_is_corpus(parts->job->job))
        ks_notify(parts->observer, KS_WARNING,
                  "%s keeps %llu source%s that the corpus no longer has; --overwrite drops them",
                  parts->options->output, (unsigned long long)self.outside,
                  self.outside > 1 ? "s" : "");
    ks_map_free(&self.origins.known);
    ks_arena_free(&self.scratch);
    ks_arena_free(&self.answer_arena);
    ks_arena_free(&arena);
    return ok;
}
