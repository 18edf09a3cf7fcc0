#include "source/variant.h"

#include "backend/limits.h"
#include "variant/arguments.h"

const char *ks_variant_name(const ks_variant *variant, ks_arena *arena)
{
    const ks_job *job = variant->job;
    ks_buf name = {0};
    ks_buf_add_text(&name, job->workload_count > 1 ? job->workloads[variant->workload].name : "");
    for (size_t p = 0; p < job->param_count; p++) {
        ks_buf_printf(&name, "%s%s=", name.size ? " " : "", job->params[p].name);
        ks_value_print(&name, variant->slots[p]);
    }
    ks_buf_add_text(&name, name.size ? "" : "no parameters");
    return ks_buf_keep(&name, arena);
}

bool ks_variant_find_launch(ks_variant *variant, ks_arena *arena, ks_error *err)
{
    variant->has_launch = ks_launch_eval(&variant->text->kernel->launch, variant->slots, arena,
                                         &variant->launch, err);
    return variant->has_launch;
}

bool ks_variant_settle(ks_variant *variant, ks_arena *arena, ks_error *err)
{
    if (!variant->text->kernel->language->settle(variant->text, variant->slots, &variant->launch,
                                                 arena, &variant->settings, err))
        return false;
    ks_entry entry = {variant->settings.kernel, variant->text->kernel->is_function, 0};
    variant->entries = ks_arena_copy(arena, &entry, sizeof entry);
    variant->entry_count = 1;
    return true;
}

bool ks_variant_fits(const ks_variant *variant, const ks_artifact *artifact,
                     const ks_device_info *device, ks_error *why)
{
    ks_launch launch =
        artifact ? ks_launch_as_compiled(variant->launch, artifact->needs) : variant->launch;
    return ks_launch_fits(&launch, artifact ? KS_MAX(artifact->static_shared_bytes, 0) : 0, device,
                          why);
}

void ks_variant_source(const ks_variant *variant, ks_buf *out)
{
    variant->text->kernel->language->write(variant->text, variant->settings.all, out);
}

bool ks_variant_plan(const ks_variant *variant, ks_key program, const ks_artifact *artifact,
                     ks_arena *arena, ks_plan *plan, ks_error *err)
{
    const ks_job *job = variant->job;
    const ks_kernel *kernel = variant->text->kernel;
    /* A symbol may be under an #if, and a reference or an outside kernel may do without it. */
    bool may_lack = kernel != &job->kernel || variant->text->has_conditions;
    *plan = (ks_plan){.program = program,
                      .binary = artifact->binary,
                      .is_assembly = kernel->language->is_assembly};
    return ks_arguments_eval(job, variant->slots, arena, plan, err) &&
           ks_arguments_bind(job, kernel, &variant->launch, artifact, may_lack, arena, plan, err);
}
