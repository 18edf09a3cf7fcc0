#include "sweep/recorder.h"

#include "base/clock.h"
#include "config.h"
#include "search/search.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct ks_recorder {
    ks_store *store;
    ks_recorder_terms terms;
    ks_file_state file;
    ks_rank_info *ranks;
    size_t rank_count;
    int32_t *first_devices; /* for each model, in the store */
    ks_arena arena;
};

/* The rest of the first line of the compilers' identity that starts with `mark`, or "". */
static const char *version_after(const char *compilers, const char *mark, ks_arena *arena)
{
    const char *found = strstr(compilers, mark);
    const char *version = found ? found + strlen(mark) : "";
    return ks_arena_copy(arena, version, strcspn(version, "\n"));
}

typedef struct {
    ks_recorder *recorder;
    ks_recorder_review *review;
    void *context;
} opening;

static bool see_previous(void *context, ks_results *previous, ks_error *err)
{
    const opening *self = context;
    if (previous) {
        self->recorder->file.rows = ks_results_contents(previous)->row_count;
        self->recorder->file.runs += ks_results_contents(previous)->run_count;
    }
    return self->review(self->context, previous, &self->recorder->terms, err);
}

static ks_store *open_store(const ks_cluster *cluster, const ks_prepared_job *job,
                            const ks_sweep_options *options, opening open, ks_error *err)
{
    static const char *const choices[] = {
        [KS_COMPILER_AUTO] = "", [KS_COMPILER_NVRTC] = "nvrtc", [KS_COMPILER_NVCC] = "nvcc"};
    const char *slurm_job = getenv("SLURM_JOB_ID");
    ks_arena arena = {0};
    ks_run_info run = {.command = options->command,
                       .strategy = job->job->is_served ? KS_SERVED_STRATEGY
                                                       : ks_search_strategy(&options->search, err),
                       .ksweep_version = KS_VERSION,
                       .nvrtc_version = version_after(cluster->compilers, "", &arena),
                       .triton_version = version_after(cluster->compilers, "\nTriton ", &arena),
                       .nvcc_version = version_after(cluster->compilers, "\nnvcc ", &arena),
                       .arch = cluster->arch ? cluster->arch : "",
                       .compiler = choices[job->job->compiler],
                       .mpi_version = ks_world_mpi_version(cluster->world),
                       .slurm_job = slurm_job ? slurm_job : "",
                       .host = cluster->members[0].host,
                       .ranks = (int64_t)cluster->size,
                       .seed = (int64_t)options->search.seed,
                       .shard_index = options->shard_index,
                       .shard_count = options->shard_count,
                       .start_s = ks_unix_s()};
    ks_store_mode mode = options->overwrite ? KS_STORE_OVERWRITE : KS_STORE_RESUME;
    open.recorder->file = (ks_file_state){.runs = 1, .last_start_s = run.start_s};
    ks_store *store = run.strategy ? ks_store_open_if(options->output, mode, &job->manifest, &run,
                                                      see_previous, &open, err)
                                   : NULL;
    ks_arena_free(&arena);
    return store;
}

ks_recorder *ks_recorder_for_team(size_t rank_count, ks_timer timer)
{
    ks_recorder *self = ks_alloc(1, sizeof *self);
    *self = (ks_recorder){.terms.timer = timer, .rank_count = rank_count};
    self->ranks = ks_arena_alloc(&self->arena, rank_count, sizeof *self->ranks);
    return self;
}

void ks_recorder_destroy(ks_recorder *self)
{
    if (self)
        ks_arena_free(&self->arena);
    free(self);
}

ks_recorder *ks_recorder_open(const ks_cluster *cluster, const ks_lanes *lanes,
                              const ks_prepared_job *job, const ks_sweep_options *options,
                              ks_recorder_review *review, void *context, ks_error *err)
{
    ks_recorder *self = ks_recorder_for_team(cluster->size, KS_TIMER_UNKNOWN);
    ks_store *store = self->store =
        open_store(cluster, job, options, (opening){self, review, context}, err);
    if (!store) {
        ks_recorder_destroy(self);
        return NULL;
    }
    self->first_devices = ks_arena_alloc(&self->arena, lanes->model_count, sizeof(int32_t));
    for (size_t model = 0; model < lanes->model_count; model++)
        self->first_devices[model] = -1;
    for (size_t rank = 0; rank < cluster->size; rank++) {
        const ks_member *member = &cluster->members[rank];
        int32_t device = member->has_device ? ks_store_add_device(store, &member->device) : -1;
        self->ranks[rank] = (ks_rank_info){.run = -1,
                                           .rank = (int32_t)rank,
                                           .device = device,
                                           .host = member->host,
                                           .compilers = member->compilers};
        if (member->has_device && self->first_devices[lanes->ranks[rank].model] < 0)
            self->first_devices[lanes->ranks[rank].model] = device;
    }
    return self;
}

ks_store *ks_recorder_store(ks_recorder *self)
{
    return self->store;
}

bool ks_recorder_file_state(const ks_recorder *self, ks_file_state *state)
{
    *state = self->file;
    return !self->terms.may_replace;
}

ks_timer ks_recorder_timer(const ks_recorder *self)
{
    return self->terms.timer;
}

bool ks_recorder_admit_timer(ks_recorder *self, ks_timer timer)
{
    self->terms.timer = self->terms.timer ? self->terms.timer : timer;
    return !timer || timer == self->terms.timer;
}

void ks_recorder_count_compile(ks_recorder *self, int rank, double busy_s, bool is_program)
{
    self->ranks[rank].compile_s += busy_s;
    self->ranks[rank].programs += is_program;
}

void ks_recorder_count_measurement(ks_recorder *self, int rank, const ks_report *report)
{
    self->ranks[rank].runner_s += report->row.run_ms / 1e3;
    self->ranks[rank].kernel_s += report->kernel_s;
}

void ks_recorder_put_times(ks_recorder *self, int rank, ks_buf *out)
{
    ks_rank_info *usage = &self->ranks[rank];
    ks_put_u32(out, (uint32_t)rank);
    ks_put_u64(out, (uint64_t)usage->programs);
    ks_put_f64(out, usage->compile_s);
    ks_put_f64(out, usage->runner_s);
    ks_put_f64(out, usage->kernel_s);
    *usage = (ks_rank_info){0};
}

void ks_recorder_take_times(ks_recorder *self, ks_reader *in)
{
    ks_rank_info *usage = &self->ranks[ks_get_u32(in)];
    usage->programs += (int64_t)ks_get_u64(in);
    usage->compile_s += ks_get_f64(in);
    usage->runner_s += ks_get_f64(in);
    usage->kernel_s += ks_get_f64(in);
}

/* Each submitted candidate has its parameters in slots of its own choosing. */
static ks_row with_files_params(ks_recorder *self, const ks_job *job, ks_row row, ks_arena *arena)
{
    size_t count = 0;
    size_t *places = ks_arena_alloc(arena, job->param_count, sizeof *places);
    for (size_t p = 0; p < job->param_count; p++)
        if (!ks_param_is_absent(row.params[p]))
            places[p] = ks_store_param(self->store, &job->params[p], &count);
    ks_value *params = (ks_value *)ks_pad_params(row.params, 1, count, arena);
    for (size_t p = 1; p < job->param_count; p++)
        if (places[p])
            params[places[p]] = row.params[p];
    row.params = params;
    row.param_count = count;
    return row;
}

bool ks_recorder_add_row(ks_recorder *self, const ks_task *task, int rank, ks_row *row,
                         ks_error *err)
{
    const ks_lane *lane = task->lane;
    const ks_job *job = task->variant.job;
    int model = lane->model->queue;
    /* One that never reached a device still belongs to its model. */
    row->device = !isnan(row->run_ms)    ? self->ranks[rank].device
                  : model == KS_NO_MODEL ? -1
                                         : self->first_devices[model];
    row->rank = rank;
    row->arch = ks_arch_number(lane->model->target.arch);
    row->timestamp_s = ks_unix_s();
    self->terms.may_replace |= ks_task_is_final(task);
    row->is_new = !self->terms.may_replace;
    row->index = (int64_t)self->file.rows++;
    ks_arena arena = {0};
    ks_row own =
        job->is_served && job->candidates ? with_files_params(self, job, *row, &arena) : *row;
    bool stored = ks_store_append(self->store, &own, err);
    ks_arena_free(&arena);
    self->ranks[rank].variants += stored && !ks_task_is_final(task);
    return stored;
}

bool ks_recorder_add_finals(ks_recorder *self, int rank, ks_final *finals, size_t count,
                            ks_error *err)
{
    for (size_t i = 0; i < count; i++)
        finals[i].device = self->ranks[rank].device;
    return count == 0 || ks_store_set_finals(self->store, finals, count, err);
}

bool ks_recorder_add_ranks(ks_recorder *self, ks_tally *tally, ks_error *err)
{
    bool recorded = true;
    for (size_t rank = 0; rank < self->rank_count; rank++) {
        ks_rank_info *usage = &self->ranks[rank];
        usage->wall_s = tally->wall_s;
        tally->rows += (uint64_t)usage->variants;
        tally->compiled += (uint64_t)usage->programs;
        tally->compile_s += usage->compile_s;
        tally->runner_s += usage->runner_s;
        tally->kernel_s += usage->kernel_s;
        recorded = recorded && ks_store_add_rank(self->store, usage, err);
    }
    return recorded;
}
