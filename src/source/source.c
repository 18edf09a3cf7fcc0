#include "source/source.h"

#include "config.h"
#include "job_file/candidates.h"
#include "job_file/target.h"
#include "variant/arguments.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    bool (*serves)(const ks_job *job);
    bool is_outside;
    /* Sets the text of a variant that has its point, and its metadata if it has any. */
    bool (*find_text)(const ks_source *source, ks_variant *variant, ks_arena *arena, ks_error *err);
} source_kind;

struct ks_source {
    const source_kind *kind;
    const ks_job *job;
    ks_library library;
    const ks_source_template *text, *reference_text;
    ks_space **spaces;      /* for each workload */
    bool *inner;            /* for each parameter: it does not change the compiled program */
    bool *shapes_arguments; /* for each parameter */
    const ks_source **twins;
    size_t twin_count, twin_capacity;
    ks_arena arena;
};

static const ks_source_template *template_of(const ks_source *source, const ks_kernel *kernel,
                                             ks_arena *arena)
{
    ks_source_template *text = ks_arena_alloc(arena, 1, sizeof *text);
    text->job = source->job;
    text->kernel = kernel;
    text->is_outside = source->kind->is_outside;
    text->reads = ks_arena_alloc(arena, source->job->param_count, sizeof *text->reads);
    if (kernel->language->prepare)
        kernel->language->prepare(text, source->library, arena);
    ks_buf fixed = {0};
    ks_put_text(&fixed, kernel->language->name);
    kernel->language->write(text, "", &fixed);
    text->key = ks_key_of(fixed.data, fixed.size);
    ks_buf_free(&fixed);
    return text;
}

static bool has_candidates(const ks_job *job)
{
    return job->candidates != NULL;
}

static bool read_candidate(const ks_source *source, ks_variant *variant, ks_arena *arena,
                           ks_error *err)
{
    ks_candidate *candidate = ks_arena_alloc(arena, 1, sizeof *candidate);
    if (!ks_candidate_read(source->job, variant->point[0], arena, candidate, err))
        return false;
    variant->text = template_of(source, &candidate->kernel, arena);
    variant->meta = candidate->meta;
    variant->candidate_key = (int64_t)(candidate->key.high >> 1);
    return true;
}

static bool use_jobs_kernel(const ks_source *source, ks_variant *variant, ks_arena *arena,
                            ks_error *err)
{
    (void)arena, (void)err;
    variant->text = source->text;
    return true;
}

/* The last serves every other job. */
static const source_kind kinds[] = {
    {.serves = has_candidates, .is_outside = true, .find_text = read_candidate},
    {.find_text = use_jobs_kernel},
};

static bool prepare(ks_source *source, ks_error *err)
{
    const ks_job *job = source->job;
    ks_arena *arena = &source->arena;
    source->spaces = ks_arena_alloc(arena, job->workload_count, sizeof *source->spaces);
    source->inner = ks_arena_alloc(arena, job->param_count, sizeof(bool));
    source->shapes_arguments = ks_arena_alloc(arena, job->param_count, sizeof(bool));
    source->text = template_of(source, &job->kernel, arena);
    if (job->reference)
        source->reference_text = template_of(source, &job->reference->kernel, arena);
    for (size_t p = 0; p < job->param_count; p++) {
        source->inner[p] = !source->text->reads[p];
        source->shapes_arguments[p] = ks_arguments_shape_answer(job, p);
    }
    const ks_argument *absent = source->text->absent_symbol;
    if (absent)
        return ks_fail(err, KS_BAD_INPUT,
                       "%s: the source has no __constant__ or __device__ variable '%s'",
                       absent->where, absent->name);
    for (size_t w = 0; w < job->workload_count; w++)
        if (!(source->spaces[w] = ks_space_create(job, w, err)))
            return false;
    return true;
}

ks_source *ks_source_open(const ks_job *job, ks_library library, ks_error *err)
{
    ks_source *source = ks_alloc(1, sizeof *source);
    *source = (ks_source){.kind = kinds, .job = job, .library = library};
    while (source->kind->serves && !source->kind->serves(job))
        source->kind++;
    if (prepare(source, err))
        return source;
    ks_source_close(source);
    return NULL;
}

void ks_source_close(ks_source *source)
{
    if (!source)
        return;
    for (size_t w = 0; w < source->job->workload_count; w++)
        ks_space_destroy(source->spaces[w]);
    ks_arena_free(&source->arena);
    free(source);
}

bool ks_source_add_twin(ks_source *source, const ks_source *twin, ks_error *err)
{
    const ks_job *job = source->job;
    bool same = job->workload_count == twin->job->workload_count;
    for (size_t w = 0; same && w < job->workload_count; w++)
        same = ks_value_same(ks_list(job->workloads[w].values, job->param_count),
                             ks_list(twin->job->workloads[w].values, twin->job->param_count));
    source->twins = ks_arena_grow(&source->arena, source->twins, &source->twin_capacity,
                                  source->twin_count + 1, sizeof twin);
    source->twins[source->twin_count++] = twin;
    return same || ks_fail(err, KS_BAD_INPUT, "%s changed while it was being read; run it again",
                           job->path);
}

const ks_source *ks_source_on(const ks_source *source, int64_t multiprocessors)
{
    for (size_t i = 0; i < source->twin_count; i++)
        if (ks_target_of(source->twins[i]->job)->multiprocessors == multiprocessors)
            return source->twins[i];
    return source;
}

bool ks_source_is_outside(const ks_source *source)
{
    return source->kind->is_outside;
}

bool ks_source_reads(const ks_source *source, size_t param)
{
    return !source->inner[param];
}

ks_key ks_source_family(const ks_source *source, const char *compilers)
{
    ks_arena arena = {0};
    ks_program shared = ks_shared_program(source->job, &arena);
    shared.folder_count = 0; /* a program that reads from them is never cached */
    ks_buf facts = {0};
    ks_put_text(&facts, KS_VERSION);
    ks_put_text(&facts, compilers);
    /* The toolkit's headers are installed, and updated, apart from NVRTC. */
    ks_put_u64(&facts, source->text->library_sum);
    if (source->reference_text)
        ks_put_u64(&facts, source->reference_text->library_sum);
    ks_program_encode(&facts, &shared);
    for (size_t i = 0; i < source->job->kernel.source_count; i++)
        ks_put_text(&facts, source->job->kernel.sources[i].text);
    ks_key family = ks_key_of(facts.data, facts.size);
    ks_buf_free(&facts);
    ks_arena_free(&arena);
    return family;
}

const ks_space *ks_source_space(const ks_source *source, size_t workload)
{
    return source->spaces[workload];
}

double ks_source_size(const ks_source *source, bool *exact)
{
    return ks_space_total((const ks_space *const *)source->spaces, source->job->workload_count,
                          exact);
}

ks_search *ks_source_search(const ks_source *source, size_t workload, ks_search_options options,
                            ks_error *err)
{
    options.inner = source->inner;
    return ks_search_create(source->spaces[workload], &options, err);
}

static ks_variant start_variant(const ks_job *job, size_t workload, const uint32_t *point,
                                ks_arena *arena)
{
    ks_variant variant = {.job = job,
                          .workload = workload,
                          .point = ks_arena_copy(arena, point, job->param_count * sizeof *point),
                          .slots = ks_arena_alloc(arena, job->scope.count, sizeof(ks_value)),
                          .meta = "",
                          .candidate_key = -1};
    ks_job_bind(job, workload, point, variant.slots);
    return variant;
}

ks_variant ks_source_variant(const ks_source *source, size_t workload, const uint32_t *point,
                             ks_arena *arena)
{
    ks_variant variant = start_variant(source->job, workload, point, arena);
    ks_error err;
    if (!source->kind->find_text(source, &variant, arena, &err) ||
        !ks_variant_find_launch(&variant, arena, &err) || !ks_variant_settle(&variant, arena, &err))
        variant.fault = ks_arena_strdup(arena, err.message);
    return variant;
}

void ks_source_reference_point(const ks_source *source, const uint32_t *point, const uint32_t *base,
                               uint32_t *reference)
{
    for (size_t p = 0; p < source->job->param_count; p++)
        reference[p] = source->shapes_arguments[p] ? point[p] : base[p];
}

/* A reference in a file of its own may be written in terms of block_size_x, which must then be its
 * real block. In the job's file, the tuned kernel must still compile beside it. */
static void follow_own_block(const ks_source *source, ks_variant *reference)
{
    const ks_job *job = source->job;
    const ks_kernel *own = &job->reference->kernel;
    if (job->kernel.source_count && strcmp(own->sources[0].text, job->kernel.sources[0].text) == 0)
        return;
    for (size_t p = 0; p < job->param_count; p++) {
        const char *name = job->params[p].name;
        size_t stem = strlen("block_size_");
        if (strncmp(name, "block_size_", stem) == 0 && name[stem] >= 'x' && name[stem] <= 'z' &&
            !name[stem + 1] && !job->reference->params[p].expr && !source->shapes_arguments[p])
            reference->slots[p] = ks_int(reference->launch.block[name[stem] - 'x']);
    }
}

ks_variant ks_source_reference(const ks_source *source, size_t workload, const uint32_t *point,
                               ks_arena *arena)
{
    const ks_job *job = source->job;
    ks_variant reference = start_variant(job, workload, point, arena);
    reference.text = source->reference_text;
    ks_error err;
    bool ok = true;
    for (size_t p = 0; ok && p < job->param_count; p++) {
        ks_rule pin = job->reference->params[p]; /* it uses constants alone */
        ok = !pin.expr || ks_rule_eval(pin, reference.slots, arena, &reference.slots[p], &err);
    }
    ok = ok && ks_variant_find_launch(&reference, arena, &err);
    if (ok)
        follow_own_block(source, &reference);
    if (!ok || !ks_variant_settle(&reference, arena, &err))
        reference.fault = ks_arena_strdup(arena, err.message);
    return reference;
}
