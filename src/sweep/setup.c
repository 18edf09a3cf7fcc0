/* Builds the coordinator's parts, and opens or resumes the file. */
#include "backend/limits.h"
#include "base/clock.h"
#include "config.h"
#include "sweep/hint.h"
#include "sweep/state.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool is_of_model(const ks_device_info *device, const ks_model *model)
{
    return strcmp(device->name, model->limits.name) == 0;
}

static int enrol_model(ks_coordinator *c, const ks_member *member)
{
    size_t index = 0;
    while (index < c->model_count && !is_of_model(&member->device, &c->models[index]))
        index++;
    if (index == c->model_count)
        c->models[c->model_count++] = (ks_model){.limits = member->device,
                                                 .target = {member->arch, c->crew->on_host},
                                                 .arch = ks_arch_number(member->arch),
                                                 .device = -1,
                                                 .queue = (int)index};
    return (int)index;
}

static void enrol_ranks(ks_coordinator *c, ks_rank_powers *powers)
{
    for (size_t rank = 0; rank < c->crew->size; rank++) {
        const ks_member *member = &c->crew->members[rank];
        c->ranks[rank].usage = (ks_rank_info){.run = -1,
                                              .rank = (int32_t)rank,
                                              .device = -1,
                                              .host = member->host,
                                              .compilers = member->compilers};
        powers[rank] = (ks_rank_powers){(size_t)member->compilers,
                                        member->has_device ? enrol_model(c, member) : KS_NO_MODEL};
        c->tally.compilers += powers[rank].compilers;
        c->tally.devices += member->has_device;
    }
    if (!c->options->compile_only)
        return;
    const char *arch = c->crew->options.arch;
    c->models[c->model_count++] = (ks_model){.limits = ks_limits_of_arch(ks_arch_number(arch)),
                                             .target = {arch, c->crew->on_host},
                                             .arch = ks_arch_number(arch),
                                             .device = -1,
                                             .queue = KS_NO_MODEL};
}

static void record_devices(ks_coordinator *c, const ks_rank_powers *powers)
{
    for (size_t rank = 0; rank < c->crew->size; rank++) {
        if (powers[rank].model == KS_NO_MODEL)
            continue;
        int32_t device = ks_store_add_device(c->store, &c->crew->members[rank].device);
        ks_model *model = &c->models[powers[rank].model];
        c->ranks[rank].usage.device = device;
        model->device = model->device < 0 ? device : model->device;
    }
}

/* The rest of the first line of the compilers' identity that starts with `mark`, or "". */
static const char *version_after(ks_coordinator *c, const char *mark)
{
    const char *found = strstr(ks_buf_text(&c->crew->compilers), mark);
    const char *version = found ? found + strlen(mark) : "";
    return ks_arena_copy(&c->arena, version, strcspn(version, "\n"));
}

static bool open_store(ks_coordinator *c, ks_error *err)
{
    const ks_sweep_options *options = c->options;
    const char *slurm_job = getenv("SLURM_JOB_ID");
    ks_run_info run = {.command = options->command,
                       .strategy = ks_search_strategy(&options->search, err),
                       .ksweep_version = KS_VERSION,
                       .nvrtc_version = version_after(c, ""),
                       .triton_version = version_after(c, "\nTriton "),
                       .mpi_version = ks_world_mpi_version(c->crew->world),
                       .slurm_job = slurm_job ? slurm_job : "",
                       .host = c->crew->members[0].host,
                       .ranks = (int64_t)c->crew->size,
                       .seed = (int64_t)options->search.seed,
                       .shard_index = options->shard_index,
                       .shard_count = options->shard_count,
                       .start_s = ks_unix_s()};
    if (run.strategy)
        c->store = ks_store_open(options->output,
                                 options->overwrite ? KS_STORE_OVERWRITE : KS_STORE_RESUME,
                                 &c->study->manifest, &run, err);
    return c->store != NULL;
}

static void open_programs(ks_coordinator *c)
{
    ks_key family = ks_maker_identify(c->study->maker, ks_buf_text(&c->crew->compilers));
    ks_error err;
    const char *folder = c->options->cache_folder;
    ks_cache *cache =
        folder ? ks_cache_open(folder, family, c->options->cache_limit_bytes, &err) : NULL;
    if (folder && !cache)
        ks_notify(c->observer, KS_WARNING, "going on without a compile cache: %s", err.message);
    c->programs = ks_programs_create(cache);
}

static bool open_lane(ks_coordinator *c, ks_lane *lane, ks_error *err)
{
    const ks_sweep_options *options = c->options;
    const ks_space *space = c->study->spaces[lane->workload];
    ks_search_options search = {options->search, options->shard_index, options->shard_count,
                                c->study->inner};
    lane->start_s = lane->best_ms = NAN;
    lane->finals = (ks_finals){.room = options->compile_only ? 0 : c->job->timing.finalists,
                               .param_count = c->job->param_count};
    lane->needs_finals = true;
    lane->base = ks_arena_alloc(&c->arena, c->job->param_count, sizeof *lane->base);
    ks_space_first(space, lane->base);
    lane->search = ks_search_create(space, &search, err);
    if (!lane->search)
        return false;
    if (options->compile_only && ks_search_learns(lane->search))
        return ks_fail(err, KS_BAD_INPUT,
                       "the strategy '%s' chooses variants by their times, which compiling "
                       "does not give; use --strategy random or exhaustive, here and for the run",
                       ks_search_strategy(&options->search, err));
    return !options->search.hint || ks_hint_search(options->search.hint, &c->study->manifest,
                                                   lane->workload, space, lane->search, err);
}

static bool open_lanes(ks_coordinator *c, ks_error *err)
{
    size_t workloads = c->job->workload_count;
    c->point = ks_arena_alloc(&c->arena, c->job->param_count, sizeof *c->point);
    c->lanes = ks_arena_alloc(&c->arena, c->model_count * workloads, sizeof *c->lanes);
    for (size_t i = 0; i < c->model_count * workloads; i++) {
        ks_lane *lane = &c->lanes[c->lane_count++];
        *lane = (ks_lane){.workload = i % workloads, .model = &c->models[i / workloads]};
        if (!open_lane(c, lane, err))
            return false;
    }
    return true;
}

static void open_scheduler(ks_coordinator *c, const ks_rank_powers *powers)
{
    /* Reordering would change what a search learns from, or which variants beat a time limit. */
    bool reorders = c->tally.compilers > 1 && !ks_search_learns(c->lanes[0].search) &&
                    c->options->search.time_limit_s == 0 && !c->job->candidates;
    if (reorders)
        c->forecasts = ks_arena_alloc(&c->arena, c->job->workload_count, sizeof *c->forecasts);
    for (size_t w = 0; reorders && w < c->job->workload_count; w++)
        c->forecasts[w] = ks_forecast_create(c->job->workloads[w].values, c->job->param_count);
    ks_scheduler_options options = {powers, c->crew->size, c->options->silence_s,
                                    reorders ? ks_pipeline_expected_s : NULL, c};
    c->scheduler = ks_scheduler_create(&options, ks_awake_s());
}

static void announce(ks_coordinator *c)
{
    ks_error unused;
    ks_buf where = {0};
    for (size_t i = 0; i < c->model_count && !c->options->compile_only; i++)
        ks_buf_printf(
            &where, ", %zu x %s%s", ks_scheduler_devices(c->scheduler, c->models[i].queue),
            c->models[i].limits.name, c->crew->on_host ? " (host device: CPU times)" : "");
    ks_notify(c->observer, KS_NOTE, "%s: %.0f variant%s, %s; %zu rank%s, %zu compiler%s%s",
              c->job->name, c->progress.total, c->progress.total == 1 ? "" : "s",
              ks_search_strategy(&c->options->search, &unused), c->crew->size,
              c->crew->size > 1 ? "s" : "", c->tally.compilers, c->tally.compilers > 1 ? "s" : "",
              ks_buf_text(&where));
    if (c->progress.earlier)
        ks_notify(c->observer, KS_NOTE, "resuming %s, which has %llu of them", c->options->output,
                  (unsigned long long)c->progress.earlier);
    ks_buf_free(&where);
}

bool ks_set_up(ks_coordinator *c, ks_error *err)
{
    const ks_param *clock = ks_study_clock_param(c->study);
    if (clock && c->crew->on_host)
        return ks_fail(err, KS_BAD_INPUT,
                       "%s: '%s' sets a GPU's clocks, which the host device has none of",
                       clock->where, clock->name);
    c->symbols_found = ks_arena_alloc(&c->arena, c->job->symbol_count, sizeof(bool));
    ks_rank_powers *powers = ks_arena_alloc(&c->arena, c->crew->size, sizeof *powers);
    c->models = ks_arena_alloc(&c->arena, c->crew->size, sizeof *c->models);
    enrol_ranks(c, powers);
    /* All that may be refused comes before the file is opened, which may discard its rows. */
    if (!open_lanes(c, err) || !open_store(c, err))
        return false;
    record_devices(c, powers);
    open_programs(c);
    ks_results *previous = ks_store_previous(c->store);
    if (previous && !ks_resume(c, previous, err))
        return false;
    for (size_t i = 0; i < c->lane_count; i++)
        c->progress.total += ks_search_total(c->lanes[i].search);
    open_scheduler(c, powers);
    announce(c);
    return true;
}
