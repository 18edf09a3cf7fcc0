#include "source/variant.h"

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

ks_key ks_variant_key(const ks_variant *variant, const ks_target *target)
{
    ks_buf facts = {0};
    ks_buf_add(&facts, &target->family, sizeof target->family);
    ks_buf_add(&facts, &variant->text->key, sizeof variant->text->key);
    ks_put_text(&facts, target->arch);
    ks_put_text(&facts, target->backend);
    ks_put_text(&facts, variant->settings.kernel);
    ks_put_text(&facts, variant->settings.seen);
    ks_key key = ks_key_of(facts.data, facts.size);
    ks_buf_free(&facts);
    return key;
}

ks_program ks_shared_program(const ks_job *job, ks_arena *arena)
{
    const char **symbols = ks_arena_alloc(arena, job->symbol_count, sizeof *symbols);
    for (size_t i = 0; i < job->symbol_count; i++)
        symbols[i] = job->symbols[i].name;
    return (ks_program){.symbols = symbols,
                        .symbol_count = job->symbol_count,
                        .options = job->options,
                        .option_count = job->option_count,
                        .headers = job->headers,
                        .header_count = job->header_count,
                        .folders = job->open_folders,
                        .folder_count = job->open_folder_count};
}

void ks_variant_program(const ks_variant *variant, const ks_target *target, ks_buf *encoded)
{
    const ks_language *language = variant->text->kernel->language;
    ks_arena arena = {0};
    ks_buf source = {0};
    language->write(variant->text, variant->settings.seen, &source);
    ks_program program = ks_shared_program(variant->job, &arena);
    program.language = language->name;
    program.source = source.data;
    program.kernel = variant->settings.kernel;
    program.arch = target->arch;
    program.backend = target->backend;
    ks_program_encode(encoded, &program);
    ks_buf_free(&source);
    ks_arena_free(&arena);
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
