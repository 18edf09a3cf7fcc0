#include "variant/variant.h"

#include "config.h"
#include "job/candidates.h"
#include "variant/operands.h"

#include <math.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name;
    size_t offset;
    double scale;
} clock_params[] = {
    {"nvml_gr_clock", offsetof(ks_clocks, graphics_mhz), 1},
    {"nvml_mem_clock", offsetof(ks_clocks, memory_mhz), 1},
    {"nvml_pwr_limit", offsetof(ks_clocks, power_mw), 1000},
};

struct ks_maker {
    const ks_job *job;
    ks_library library;
    ks_stencil *stencil, *reference_stencil;
    const char **symbols;
    bool *shapes_arguments; /* for each parameter */
    ks_key family;

    ks_arena arena;
    ks_buf text;
    ks_stencil **passing; /* those of outside candidates, until the next reset */
    size_t passing_count, passing_capacity;
};

ks_maker *ks_maker_create(const ks_job *job, ks_library library)
{
    ks_maker *maker = ks_alloc(1, sizeof *maker);
    maker->job = job;
    maker->library = library;
    maker->stencil = ks_stencil_create(job, &job->kernel, library);
    if (job->reference)
        maker->reference_stencil = ks_stencil_create(job, &job->reference->kernel, library);
    maker->symbols = ks_alloc(job->symbol_count, sizeof *maker->symbols);
    for (size_t i = 0; i < job->symbol_count; i++)
        maker->symbols[i] = job->symbols[i].name;
    maker->shapes_arguments = ks_alloc(job->param_count, sizeof(bool));
    for (size_t i = 0; i < job->param_count; i++)
        maker->shapes_arguments[i] = ks_operands_use(job, i);
    return maker;
}

void ks_maker_reset(ks_maker *maker)
{
    while (maker->passing_count > 0)
        ks_stencil_destroy(maker->passing[--maker->passing_count]);
    ks_arena_reset(&maker->arena);
}

void ks_maker_destroy(ks_maker *maker)
{
    if (!maker)
        return;
    ks_maker_reset(maker);
    ks_stencil_destroy(maker->stencil);
    ks_stencil_destroy(maker->reference_stencil);
    ks_arena_free(&maker->arena);
    ks_buf_free(&maker->text);
    free(maker->passing);
    free(maker->symbols);
    free(maker->shapes_arguments);
    free(maker);
}

ks_arena *ks_maker_arena(ks_maker *maker)
{
    return &maker->arena;
}

const ks_stencil *ks_maker_stencil(const ks_maker *maker)
{
    return maker->stencil;
}

static ks_program bare_program(const ks_maker *maker)
{
    const ks_job *job = maker->job;
    return (ks_program){.symbols = maker->symbols,
                        .symbol_count = job->symbol_count,
                        .options = job->options,
                        .option_count = job->option_count,
                        .headers = job->headers,
                        .header_count = job->header_count,
                        .folders = job->open_folders,
                        .folder_count = job->open_folder_count};
}

ks_key ks_maker_identify(ks_maker *maker, const char *compilers)
{
    const ks_kernel *kernel = &maker->job->kernel;
    ks_program shared = bare_program(maker);
    shared.folder_count = 0; /* a program that reads from them is never cached */
    ks_buf facts = {0};
    ks_put_text(&facts, KS_VERSION);
    ks_put_text(&facts, compilers);
    /* The toolkit's headers are installed, and updated, apart from NVRTC. */
    ks_put_u64(&facts, ks_stencil_library_sum(maker->stencil));
    if (maker->reference_stencil)
        ks_put_u64(&facts, ks_stencil_library_sum(maker->reference_stencil));
    ks_program_encode(&facts, &shared);
    for (size_t i = 0; i < kernel->source_count; i++)
        ks_put_text(&facts, kernel->sources[i].text);
    maker->family = ks_key_of(facts.data, facts.size);
    ks_buf_free(&facts);
    return maker->family;
}

static bool take_candidate(ks_maker *maker, size_t index, ks_variant *variant, ks_error *err)
{
    ks_candidate *candidate = ks_arena_alloc(&maker->arena, 1, sizeof *candidate);
    if (!ks_candidate_read(maker->job, index, &maker->arena, candidate, err))
        return false;
    ks_stencil *stencil = ks_stencil_create(maker->job, &candidate->kernel, maker->library);
    maker->passing =
        ks_grow(maker->passing, &maker->passing_capacity, maker->passing_count + 1, sizeof stencil);
    maker->passing[maker->passing_count++] = stencil;
    variant->kernel = &candidate->kernel;
    variant->stencil = stencil;
    variant->meta = candidate->meta;
    variant->candidate_key = (int64_t)(candidate->key.high >> 1);
    return true;
}

static ks_variant start_variant(ks_maker *maker, size_t workload, const uint32_t *point)
{
    const ks_job *job = maker->job;
    ks_variant variant = {.maker = maker,
                          .kernel = &job->kernel,
                          .stencil = maker->stencil,
                          .meta = "",
                          .candidate_key = -1,
                          .slots =
                              ks_arena_alloc(&maker->arena, job->scope.count, sizeof(ks_value))};
    ks_job_bind(job, workload, point, variant.slots);
    return variant;
}

bool ks_variant_make(ks_maker *maker, size_t workload, const uint32_t *point, ks_variant *variant,
                     ks_error *err)
{
    *variant = start_variant(maker, workload, point);
    return (!maker->job->candidates || take_candidate(maker, point[0], variant, err)) &&
           ks_launch_eval(&variant->kernel->launch, variant->slots, &maker->arena, &variant->launch,
                          err);
}

/* A reference in a file of its own may be written in terms of block_size_x, which must then be its
 * real block. In the job's file, the tuned kernel must still compile beside it. */
static void follow_own_block(const ks_job *job, ks_variant *reference)
{
    const ks_kernel *own = &job->reference->kernel;
    if (job->kernel.source_count && strcmp(own->sources[0].text, job->kernel.sources[0].text) == 0)
        return;
    for (size_t p = 0; p < job->param_count; p++) {
        const char *name = job->params[p].name;
        size_t stem = strlen("block_size_");
        if (strncmp(name, "block_size_", stem) == 0 && name[stem] >= 'x' && name[stem] <= 'z' &&
            !name[stem + 1] && !job->reference->params[p].expr &&
            !reference->maker->shapes_arguments[p])
            reference->slots[p] = ks_int(reference->launch.block[name[stem] - 'x']);
    }
}

bool ks_variant_reference(const ks_variant *variant, size_t workload, const uint32_t *base,
                          ks_variant *reference, ks_error *err)
{
    ks_maker *maker = variant->maker;
    const ks_job *job = maker->job;
    *reference = start_variant(maker, workload, base);
    reference->kernel = &job->reference->kernel;
    reference->stencil = maker->reference_stencil;
    for (size_t p = 0; p < job->param_count; p++) {
        ks_rule pin = job->reference->params[p];
        if (maker->shapes_arguments[p])
            reference->slots[p] = variant->slots[p];
        if (pin.expr &&
            !ks_rule_eval(pin, variant->slots, &maker->arena, &reference->slots[p], err))
            return false;
    }
    if (!ks_launch_eval(&reference->kernel->launch, reference->slots, &maker->arena,
                        &reference->launch, err))
        return false;
    follow_own_block(job, reference);
    return true;
}

bool ks_variant_program(const ks_variant *variant, ks_target target, ks_program *program,
                        ks_error *err)
{
    ks_maker *maker = variant->maker;
    ks_buf_truncate(&maker->text, 0);
    if (!ks_stencil_source(variant->stencil, variant->slots, &variant->launch, KS_SOURCE_REDUCED,
                           &maker->arena, &maker->text, err))
        return false;
    *program = bare_program(maker);
    program->language = variant->kernel->language;
    program->source = ks_arena_copy(&maker->arena, maker->text.data, maker->text.size);
    program->kernel = ks_stencil_kernel(variant->stencil, variant->slots, &maker->arena);
    program->arch = target.arch;
    program->for_host = target.for_host;
    return true;
}

ks_key ks_program_key(const ks_maker *maker, const ks_program *program)
{
    ks_buf facts = {0};
    ks_buf_add(&facts, &maker->family, sizeof maker->family);
    ks_program_encode(&facts, &(ks_program){.language = program->language,
                                            .source = program->source,
                                            .kernel = program->kernel,
                                            .arch = program->arch,
                                            .for_host = program->for_host});
    ks_key key = ks_key_of(facts.data, facts.size);
    ks_buf_free(&facts);
    return key;
}

bool ks_variant_source(const ks_variant *variant, ks_buf *out, ks_error *err)
{
    return ks_stencil_source(variant->stencil, variant->slots, &variant->launch, KS_SOURCE_WHOLE,
                             &variant->maker->arena, out, err);
}

bool ks_variant_call(const ks_variant *variant, ks_key program, const ks_artifact *artifact,
                     ks_call *call, ks_error *err)
{
    ks_maker *maker = variant->maker;
    /* A symbol may be under an #if, and a reference or an outside kernel may do without it. */
    bool may_lack =
        variant->stencil != maker->stencil || ks_stencil_has_conditions(variant->stencil);
    *call = (ks_call){.program = program, .launch = variant->launch};
    return ks_operands_eval(maker->job, variant->slots, &maker->arena, call, err) &&
           ks_operands_bind(maker->job, variant->kernel, artifact, may_lack, call, err);
}

ks_clocks ks_variant_clocks(const ks_variant *variant)
{
    const ks_job *job = variant->maker->job;
    ks_clocks clocks = {0};
    for (size_t p = 0; p < job->param_count; p++)
        for (size_t i = 0; i < KS_COUNT(clock_params); i++)
            if (strcmp(job->params[p].name, clock_params[i].name) == 0)
                *(uint32_t *)((char *)&clocks + clock_params[i].offset) = (uint32_t)fmin(
                    fmax(ks_value_number(variant->slots[p]) * clock_params[i].scale, 0), INT32_MAX);
    return clocks;
}

bool ks_param_is_clock(const char *name)
{
    for (size_t i = 0; i < KS_COUNT(clock_params); i++)
        if (strcmp(name, clock_params[i].name) == 0)
            return true;
    return false;
}
