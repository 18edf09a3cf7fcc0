#include "sweep/trial.h"

#include "backend/limits.h"
#include "compiler/pool.h"
#include "search/search.h"

enum { MAX_LAUNCH_TRIES = 10000, POLL_MS = 50 };

/* Makes the first variant that a GPU could launch. */
static bool find_variant(ks_study *study, const ks_device_info *limits, uint32_t *point,
                         ks_variant *variant, ks_error *err)
{
    ks_search_options options = {.settings = {.strategy = "exhaustive"}};
    ks_search *search = ks_search_create(study->spaces[0], &options, err);
    ks_ask answer = search ? KS_ASK_WAIT : KS_ASK_FAILED;
    bool found = false;
    for (int tries = 0; !found && answer <= KS_ASK_WAIT && tries < MAX_LAUNCH_TRIES; tries++) {
        ks_maker_reset(study->maker);
        answer = ks_search_ask(search, point, err);
        found = answer == KS_ASK_READY && ks_variant_make(study->maker, 0, point, variant, err) &&
                ks_launch_fits(&variant->launch, 0, limits, err);
    }
    ks_search_destroy(search);
    if (!found && answer != KS_ASK_FAILED)
        ks_error_prefix(err, "%s: found no variant that can be launched", study->job->path);
    return found;
}

static bool compile(ks_pool *pool, const ks_program *program, ks_arena *arena,
                    ks_artifact *artifact, ks_error *err)
{
    ks_buf encoded = {0};
    ks_program_encode(&encoded, program);
    ks_pool_submit(pool, 0, ks_buf_bytes(&encoded));
    ks_buf_free(&encoded);
    ks_pool_result result;
    ks_pool_news news = KS_POOL_QUIET;
    struct pollfd wanted;
    while ((news = ks_pool_next(pool, &result, err)) == KS_POOL_QUIET)
        poll(&wanted, ks_pool_pollfds(pool, &wanted), POLL_MS);
    if (news == KS_POOL_FAILED)
        return false;
    if (!ks_artifact_decode(result.artifact, arena, artifact))
        return ks_fail(err, KS_FAILED, "the compiler's answer was damaged");
    if (artifact->status != KS_STATUS_COMPILED)
        return ks_fail(err, KS_FAILED, "%s does not compile:\n%s", program->kernel, artifact->log);
    return true;
}

static bool try_one(ks_study *study, ks_pool *pool, const ks_variant *variant, const char *arch,
                    ks_buf *report, ks_error *err)
{
    ks_program program;
    ks_artifact artifact;
    ks_call call;
    if (!ks_variant_program(variant, (ks_target){.arch = arch}, &program, err) ||
        !compile(pool, &program, ks_maker_arena(study->maker), &artifact, err) ||
        !ks_variant_call(variant, (ks_key){0}, &artifact, &call, err))
        return false;
    ks_buf_printf(report, "%s compiles for %s in %.2f s", program.kernel, arch,
                  artifact.compile_ms / 1e3);
    if (artifact.registers >= 0)
        ks_buf_printf(report, " (%d registers, %lld bytes of static shared memory)",
                      artifact.registers, (long long)artifact.static_shared_bytes);
    ks_buf_printf(report, ", and takes the job's arguments\n%s%s", artifact.log,
                  artifact.log[0] ? "\n" : "");
    return true;
}

static void name_variant(const ks_job *job, const ks_variant *variant, ks_buf *report)
{
    for (size_t p = 0; p < job->param_count; p++) {
        ks_buf_printf(report, "%s %s=", p ? "" : "With", job->params[p].name);
        ks_value_print(report, variant->slots[p]);
    }
    ks_buf_add_text(report, job->param_count ? ":\n" : "");
}

bool ks_trial(ks_study *study, const char *arch, ks_buf *report, ks_error *err)
{
    const ks_job *job = study->job;
    ks_device_info limits = ks_limits_of_arch(ks_arch_number(arch));
    uint32_t *point = ks_arena_alloc(&study->arena, job->param_count, sizeof *point);
    ks_variant variant;
    ks_variant reference;
    if (!find_variant(study, &limits, point, &variant, err))
        return false;
    name_variant(job, &variant, report);
    ks_pool *pool = ks_pool_create(1);
    ks_buf identity = {0};
    ks_pool_introduce(pool, job->kernel.language, false, &job->timing);
    bool ok =
        ks_pool_identity(pool, &identity, err) && try_one(study, pool, &variant, arch, report, err);
    if (ok && job->reference) {
        ok = ks_variant_reference(&variant, 0, point, &reference, err) &&
             ks_launch_fits(&reference.launch, 0, &limits, err) &&
             try_one(study, pool, &reference, arch, report, err);
        if (!ok)
            ks_error_prefix(err, "%s: the reference kernel", job->reference->kernel.where);
    }
    ks_buf_free(&identity);
    ks_pool_destroy(pool);
    return ok;
}
