#include "sweep/trial_compile.h"

#include "backend/backends.h"
#include "backend/limits.h"
#include "compiler/generator.h"
#include "compiler/pool.h"
#include "job_file/generator.h"
#include "language/languages.h"
#include "sweep/generations.h"

#include <string.h>

enum { MAX_LAUNCH_TRIES = 10000 };

static bool fits(const ks_variant *variant, const ks_device_info *limits, ks_error *err)
{
    return variant->has_launch ? ks_variant_fits(variant, NULL, limits, err)
                               : ks_fail(err, KS_BAD_INPUT, "%s", variant->fault);
}

/* Makes the first variant that a GPU could launch. */
static bool find_variant(const ks_prepared_job *prepared, const ks_device_info *limits,
                         ks_arena *arena, ks_variant *variant, ks_error *err)
{
    ks_search_options options = {.settings = {.strategy = "exhaustive"}};
    ks_search *search = ks_search_create(ks_source_space(prepared->source, 0), &options, err);
    ks_ask answer = search ? KS_ASK_WAIT : KS_ASK_FAILED;
    bool found = false;
    for (int tries = 0; !found && answer <= KS_ASK_WAIT && tries < MAX_LAUNCH_TRIES; tries++) {
        ks_arena_reset(arena);
        uint32_t *point = ks_arena_alloc(arena, prepared->job->param_count, sizeof *point);
        if ((answer = ks_search_ask(search, point, err)) != KS_ASK_READY)
            continue;
        *variant = ks_source_variant(prepared->source, 0, point, arena);
        found = fits(variant, limits, err);
    }
    ks_search_destroy(search);
    if (!found && answer != KS_ASK_FAILED)
        ks_error_prefix(err, "%s: found no variant that can be launched", prepared->job->path);
    return found;
}

/* The artifact is good until the pool's next. */
static bool await_artifact(ks_pool *pool, ks_buf *encoded, ks_arena *arena, ks_artifact *artifact,
                           ks_error *err)
{
    ks_pool_submit(pool, 0, ks_buf_bytes(encoded));
    ks_buf_free(encoded);
    ks_pool_result result;
    return ks_pool_await(pool, &result, err) &&
           (ks_artifact_decode(result.artifact, arena, artifact) ||
            ks_fail(err, KS_FAILED, "the compiler's answer was damaged"));
}

/* Makes the first workload's first variant. */
static bool generate(ks_pool *pool, const ks_prepared_job *prepared, const ks_device_info *limits,
                     ks_arena *arena, ks_variant *variant, ks_error *err)
{
    const ks_job *job = prepared->job;
    uint32_t id = 0;
    ks_space_first(ks_source_space(prepared->source, 0), &id);
    ks_buf bytes = {0};
    ks_generator_request(job, 0, id, &bytes);
    ks_program program = ks_generation_program(job, ks_buf_keep(&bytes, arena), arena);
    ks_program_encode(&bytes, &program);
    ks_artifact artifact;
    if (!await_artifact(pool, &bytes, arena, &artifact, err))
        return false;
    ks_generation made = ks_generation_of(job, &artifact, arena);
    if (made.status != KS_STATUS_COMPILED)
        return ks_fail(err, KS_FAILED, "%s: %s", job->generator->where, made.text);
    *variant = ks_source_generated(prepared->source, 0, &id, made.text, arena);
    return fits(variant, limits, err);
}

static bool compile(ks_pool *pool, const ks_variant *variant, const char *arch, ks_arena *arena,
                    ks_artifact *artifact, ks_error *err)
{
    if (variant->fault)
        return ks_fail(err, KS_BAD_INPUT, "%s", variant->fault);
    ks_buf encoded = {0};
    ks_variant_program(variant, &(ks_target){.arch = arch, .backend = ks_backends[0]->name},
                       &encoded);
    if (!await_artifact(pool, &encoded, arena, artifact, err))
        return false;
    if (artifact->status != KS_STATUS_COMPILED)
        return ks_fail(err, KS_FAILED, "%s does not compile:\n%s", variant->settings.kernel,
                       artifact->log);
    return true;
}

static const char *unpacked(ks_text text, ks_arena *arena)
{
    ks_buf plain = {0};
    ks_text_unpack(text, &plain);
    return ks_buf_keep(&plain, arena);
}

/* The compiler may have taken sm_90a for sm_90. */
static const char *arch_of(const ks_artifact *artifact, const char *asked, ks_arena *arena)
{
    const char *used = strstr(unpacked(artifact->packed_options, arena), asked);
    return used ? ks_arena_copy(arena, used, strcspn(used, "\n")) : asked;
}

static bool try_one(ks_pool *pool, const ks_variant *variant, const char *arch, ks_arena *arena,
                    ks_buf *report, ks_error *err)
{
    ks_artifact artifact;
    ks_plan plan;
    if (!compile(pool, variant, arch, arena, &artifact, err) ||
        !ks_variant_plan(variant, (ks_key){0}, &artifact, arena, &plan, err))
        return false;
    ks_device_info limits = ks_limits_of_arch(ks_arch_number(arch));
    if (!ks_variant_fits(variant, &artifact, &limits, err)) {
        if (!variant->text->kernel->step_count)
            ks_error_prefix(err, "%s", variant->text->kernel->where);
        return false;
    }
    for (size_t i = 0; i < variant->entry_count; i++)
        ks_buf_printf(report, "%s%s", i ? " + " : "", variant->entries[i].name);
    ks_buf_printf(report, " compiles for %s in %.2f s", arch_of(&artifact, arch, arena),
                  artifact.compile_ms / 1e3);
    const char *compiler = unpacked(artifact.packed_compiler, arena);
    if (compiler[0])
        ks_buf_printf(report, " with %s", compiler);
    if (artifact.registers >= 0)
        ks_buf_printf(report, " (%d registers, %lld bytes of static shared memory)",
                      artifact.registers, (long long)artifact.static_shared_bytes);
    ks_buf_printf(report, ", and takes the job's arguments\n%s%s", artifact.log,
                  artifact.log[0] ? "\n" : "");
    return true;
}

static bool try_with_reference(ks_pool *pool, const ks_prepared_job *prepared, const char *arch,
                               ks_arena *arena, ks_buf *report, ks_error *err)
{
    const ks_job *job = prepared->job;
    ks_device_info limits = ks_limits_of_arch(ks_arch_number(arch));
    ks_variant variant;
    if (job->generator ? !generate(pool, prepared, &limits, arena, &variant, err)
                       : !find_variant(prepared, &limits, arena, &variant, err))
        return false;
    ks_buf_add_text(report, job->param_count ? "With" : "");
    ks_variant_params(&variant, report);
    ks_buf_add_text(report, job->param_count ? ":\n" : "");
    if (!try_one(pool, &variant, arch, arena, report, err))
        return false;
    if (!job->reference)
        return true;
    ks_variant reference = ks_source_reference(prepared->source, 0, variant.point, arena);
    if (fits(&reference, &limits, err) && try_one(pool, &reference, arch, arena, report, err))
        return true;
    ks_error_prefix(err, "%s: the reference kernel", job->reference->kernel.where);
    return false;
}

bool ks_trial_compile(const ks_prepared_job *prepared, const char *arch, ks_buf *report,
                      ks_error *err)
{
    const ks_job *job = prepared->job;
    ks_arena arena = {0};
    ks_pool *pool = ks_pool_create(1);
    ks_buf identity = {0};
    ks_pool_introduce(pool, ks_job_toolchain(job, &arena), ks_backends[0]->name, &job->timing);
    bool ok = ks_pool_identity(pool, &identity, err) &&
              try_with_reference(pool, prepared, arch, &arena, report, err);
    ks_buf_free(&identity);
    ks_pool_destroy(pool);
    ks_arena_free(&arena);
    return ok;
}
