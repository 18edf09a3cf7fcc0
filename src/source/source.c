#include "source/source.h"

#include "config.h"
#include "job_file/generator.h"
#include "job_file/target.h"
#include "source/candidate_texts.h"
#include "source/spaces.h"
#include "source/template.h"
#include "variant/arguments.h"
#include "variant/artifact.h"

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
    ks_candidate_texts *candidates;
    ks_space **spaces;      /* for each workload */
    bool *inner;            /* for each parameter: it does not change the compiled program */
    bool *shapes_arguments; /* for each parameter */
    const ks_source **twins;
    size_t twin_count, twin_capacity;
    bool borrows_spaces;
    int64_t own_key; /* of its variants, if they are no candidates */
    ks_arena arena;
};

static const ks_source_template *template_of(const ks_source *source, const ks_kernel *kernel,
                                             ks_arena *arena)
{
    return ks_template_of(source->job, kernel, source->kind->is_outside, source->library, arena);
}

static bool has_generator(const ks_job *job)
{
    return job->generator != NULL;
}

static bool read_generated(const ks_source *source, ks_variant *variant, ks_arena *arena,
                           ks_error *err)
{
    ks_candidate *candidate = ks_arena_alloc(arena, 1, sizeof *candidate);
    if (!variant->generated)
        return ks_fail(err, KS_FAILED, "this variant has not been generated");
    if (!ks_generated_read(source->job, variant->generated, arena, candidate, err))
        return false;
    variant->job = candidate->job;
    variant->text =
        ks_template_of(candidate->job, &candidate->kernel, true, source->library, arena);
    variant->meta = candidate->meta;
    variant->candidate_key = (int64_t)(candidate->key.high >> 1);
    return true;
}

static bool has_candidates(const ks_job *job)
{
    return job->candidates != NULL;
}

static bool read_candidate(const ks_source *source, ks_variant *variant, ks_arena *arena,
                           ks_error *err)
{
    return ks_candidate_texts_find(source->candidates, variant, arena, err);
}

static bool use_jobs_kernel(const ks_source *source, ks_variant *variant, ks_arena *arena,
                            ks_error *err)
{
    (void)arena, (void)err;
    variant->text = source->text;
    variant->candidate_key = source->borrows_spaces ? source->own_key : -1;
    return true;
}

/* The last serves every other job. */
static const source_kind kinds[] = {
    {.serves = has_generator, .is_outside = true, .find_text = read_generated},
    {.serves = has_candidates, .is_outside = true, .find_text = read_candidate},
    {.find_text = use_jobs_kernel},
};

static const source_kind *kind_of(const ks_job *job)
{
    const source_kind *kind = kinds;
    while (kind->serves && !kind->serves(job))
        kind++;
    return kind;
}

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
    if (job->is_served && job->candidates && source->shapes_arguments[0] && job->reference)
        return ks_fail(err, KS_BAD_INPUT, "%s: a served job's arguments cannot use `id`",
                       job->path);
    const ks_argument *absent = source->text->absent_symbol;
    if (absent)
        return ks_fail(err, KS_BAD_INPUT,
                       "%s: the source has no __constant__ or __device__ variable '%s'",
                       absent->where, absent->name);
    return ks_spaces_create(job, false, source->spaces, err);
}

ks_source *ks_source_open(const ks_job *job, ks_library library, ks_error *err)
{
    ks_source *source = ks_alloc(1, sizeof *source);
    *source = (ks_source){.kind = kind_of(job),
                          .job = job,
                          .library = library,
                          .candidates = ks_candidate_texts_create(job, library, true)};
    if (prepare(source, err))
        return source;
    ks_source_close(source);
    return NULL;
}

ks_source *ks_source_open_submitted(const ks_source *served, const ks_submission *submission,
                                    ks_error *err)
{
    const ks_job *job = submission->job;
    if (job->candidates)
        return ks_source_open(job, served->library, err);
    ks_source *source = ks_alloc(1, sizeof *source);
    *source = (ks_source){served->kind,
                          job,
                          served->library,
                          served->text,
                          .spaces = served->spaces,
                          .borrows_spaces = true,
                          .own_key = submission->key};
    if (submission->key >= 0)
        source->text = template_of(source, &job->kernel, &source->arena);
    else
        source->job = served->job;
    return source;
}

const ks_job *ks_source_job(const ks_source *source)
{
    return source->job;
}

void ks_source_close(ks_source *source)
{
    if (!source)
        return;
    for (size_t w = 0; !source->borrows_spaces && w < source->job->workload_count; w++)
        ks_space_destroy(source->spaces[w]);
    ks_candidate_texts_destroy(source->candidates);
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
        if (source->twins[i]->job->target->multiprocessors == multiprocessors)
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
    ks_put_u32(&facts, KS_ARTIFACT_FORMAT);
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

static ks_variant finish_variant(const ks_source *source, ks_variant variant, ks_arena *arena)
{
    ks_error err;
    if (!source->kind->find_text(source, &variant, arena, &err) ||
        !ks_variant_find_launch(&variant, arena, &err) || !ks_variant_settle(&variant, arena, &err))
        variant.fault = ks_arena_strdup(arena, err.message);
    /* Nothing has looked through the headers that a candidate brings, which may use any macro. */
    else if (source->kind->is_outside && variant.text->is_open)
        variant.settings.seen = variant.settings.all;
    return variant;
}

ks_variant ks_source_variant(const ks_source *source, size_t workload, const uint32_t *point,
                             ks_arena *arena)
{
    return ks_source_generated(source, workload, point, NULL, arena);
}

ks_variant ks_source_generated(const ks_source *source, size_t workload, const uint32_t *point,
                               const char *generated, ks_arena *arena)
{
    ks_variant variant = start_variant(source->job, workload, point, arena);
    variant.generated = generated;
    return finish_variant(source, variant, arena);
}

ks_variant ks_source_variant_of(const ks_job *job, const ks_value *slots, const char *generated,
                                ks_arena *arena)
{
    uint32_t *point = ks_arena_alloc(arena, job->param_count, sizeof *point);
    ks_variant variant = start_variant(job, 0, point, arena);
    memcpy(variant.slots, slots, job->scope.count * sizeof *slots);
    variant.point = point;
    variant.generated = generated;
    if (job->candidates) {
        ks_value ids = job->workloads[0].values[0];
        while (point[0] < ids.count && !ks_value_same(ids.items[point[0]], slots[0]))
            point[0]++;
        if (point[0] == ids.count) {
            variant.fault = ks_arena_format(arena, "%s: there is no such candidate any more",
                                            job->params[0].where);
            return variant;
        }
    }
    ks_source source = {.kind = kind_of(job),
                        .job = job,
                        .candidates = ks_candidate_texts_create(job, (ks_library){0}, false)};
    source.text = template_of(&source, &job->kernel, arena);
    variant = finish_variant(&source, variant, arena);
    ks_candidate_texts_destroy(source.candidates);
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
