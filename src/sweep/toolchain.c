#include "sweep/toolchain.h"

#include "language/cuda/needs.h"
#include "language/languages.h"

#include <string.h>

ks_toolchain ks_toolchain_of(const ks_job *job, const char *compilers)
{
    ks_arena arena = {0};
    bool is_cxx = job->kernel.language->is_cxx;
    ks_toolchain self = {job, compilers, is_cxx && ks_reason_for_nvcc(job, &job->kernel, &arena),
                         is_cxx && ks_mentions_own_arch(job, &job->kernel)};
    ks_arena_free(&arena);
    return self;
}

static bool has_same_arch(const ks_toolchain *self, const char *arch, const ks_origin *origin)
{
    size_t length = strlen(arch);
    bool is_own =
        strncmp(origin->arch, arch, length) == 0 && strcmp(origin->arch + length, "a") == 0;
    return (is_own && self->needs_own_arch) ||
           !ks_origins_differ_in_arch(origin, &(ks_origin){.arch = arch, .run_arch = arch});
}

static bool has_same_compiler(const ks_toolchain *self, const ks_origin *origin)
{
    if (self->needs_nvcc ? ks_origin_is_by(origin, "nvrtc")
                         : ks_origin_is_by(origin, "nvcc") && origin->run_chose_nvcc)
        return false;
    return ks_compiler_is_in_use(origin->compiler, self->job, self->compilers);
}

bool ks_toolchain_built(const ks_toolchain *self, const ks_device_model *model,
                        const ks_origin *origin)
{
    return has_same_arch(self, model->target.arch, origin) && has_same_compiler(self, origin);
}

static bool refuse(const ks_toolchain *self, const ks_device_model *model, const ks_origin *origin,
                   ks_error *err)
{
    const char *name = model->limits.name;
    if (!has_same_arch(self, model->target.arch, origin)) {
        ks_error_set(err, KS_BAD_INPUT,
                     "the architecture has changed: its times on %s are of variants compiled for "
                     "%s, and this run compiles for %s. Give --arch %s",
                     name, origin->arch, model->target.arch, origin->run_arch);
    } else {
        ks_error_set(err, KS_BAD_INPUT,
                     "the compiler has changed: its times on %s are of variants compiled by %s, "
                     "which this run would not use. Go back to that one (check the job's "
                     "`compiler`, and the versions that `ksweep doctor` finds)",
                     name, origin->compiler);
    }
    ks_error_append(err, ", choose another output with -o, or start again with --overwrite");
    return false;
}

static const ks_device_model *model_of(const ks_lanes *lanes, const ks_device_info *device)
{
    for (size_t i = 0; i < lanes->model_count; i++)
        if (strcmp(device->kind, lanes->models[i].limits.kind) == 0 &&
            strcmp(device->name, lanes->models[i].limits.name) == 0)
            return &lanes->models[i];
    return NULL;
}

/* A time counts even if its variant has left the space, since it can still be named the best. */
static bool check_rows(const ks_toolchain *self, const ks_lanes *lanes, const ks_manifest *manifest,
                       ks_origins *origins, ks_timer *timer, ks_error *err)
{
    const ks_contents *contents = ks_results_contents(origins->results);
    const int32_t *workloads =
        ks_manifest_renumber(&contents->manifest, manifest, origins->arena).workloads;
    const ks_column_set columns = KS_COLUMN(run) | KS_COLUMN(arch) | KS_COLUMN(timer);
    for (size_t i = 0; i < contents->row_count; i++) {
        ks_row row;
        if (!ks_results_columns(origins->results, i, columns, 0, &row, err))
            return false;
        bool is_ranked =
            row.status == KS_STATUS_OK && row.device >= 0 && workloads[row.workload] >= 0;
        const ks_device_model *model =
            is_ranked ? model_of(lanes, &contents->devices[row.device]) : NULL;
        if (!model)
            continue;
        const ks_origin *origin = ks_origin_of(origins, i, &row, err);
        if (!origin)
            return false;
        if (!ks_toolchain_built(self, model, origin))
            return refuse(self, model, origin, err);
        *timer = origin->is_by_cupti ? KS_TIMER_CUPTI : KS_TIMER_EVENTS;
    }
    return true;
}

bool ks_toolchain_check_file(const ks_toolchain *self, const ks_lanes *lanes,
                             const ks_manifest *manifest, const char *path, ks_timer *timer,
                             ks_error *err)
{
    ks_error ignored;
    ks_arena arena = {0};
    ks_origins origins = {.arena = &arena};
    bool is_resumed =
        ks_results_load(path, UINT64_MAX, &origins.results, &ignored) && origins.results &&
        ks_results_are_known(origins.results, &ignored) &&
        ks_manifest_agrees(&ks_results_contents(origins.results)->manifest, manifest, &ignored);
    bool ok = !is_resumed || check_rows(self, lanes, manifest, &origins, timer, err);
    if (!ok)
        ks_error_prefix(err, "cannot resume %s", path);
    ks_results_close(origins.results);
    ks_map_free(&origins.known);
    ks_arena_free(&arena);
    return ok;
}
