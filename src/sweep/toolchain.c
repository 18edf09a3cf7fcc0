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

bool ks_toolchain_check(const ks_toolchain *self, const ks_device_model *model,
                        const ks_origin *origin, ks_error *err)
{
    const char *name = model->limits.name;
    if (ks_toolchain_built(self, model, origin))
        return true;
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
