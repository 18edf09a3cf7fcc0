#include "source/variant.h"

#include "backend/limits.h"
#include "job_file/candidates.h"
#include "language/kernel_name.h"
#include "variant/binding.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { TENSOR_MEMORY_COLUMNS = 512 }; /* of every GPU that has any; the driver does not say */

void ks_variant_params(const ks_variant *variant, ks_buf *out)
{
    const ks_job *job = variant->job;
    for (size_t p = 0; p < job->param_count; p++) {
        ks_value value = variant->slots[p];
        if (job->candidates && value.kind == KS_FLOAT && isnan(value.f))
            continue; /* another candidate's */
        ks_buf_printf(out, "%s%s=", out->size ? " " : "", job->params[p].name);
        ks_value_print(out, value);
    }
}

const char *ks_variant_name(const ks_variant *variant, ks_arena *arena)
{
    const ks_job *job = variant->job;
    ks_buf name = {0};
    ks_buf_add_text(&name, job->workload_count > 1 ? job->workloads[variant->workload].name : "");
    ks_variant_params(variant, &name);
    ks_buf_add_text(&name, name.size ? "" : "no parameters");
    return ks_buf_keep(&name, arena);
}

bool ks_variant_find_launch(ks_variant *variant, ks_arena *arena, ks_error *err)
{
    if (ks_job_is_corpus(variant->job))
        return true;
    variant->has_launch = ks_calls_eval(variant->job, variant->text->kernel, variant->slots, arena,
                                        &variant->calls, err);
    if (variant->has_launch)
        variant->launch = variant->calls.items[0].launch;
    return variant->has_launch;
}

static ks_entry entry_of(const ks_variant *variant, const ks_step_rule *rule, ks_arena *arena)
{
    return (ks_entry){
        .name = rule->name ? ks_entry_name(variant->text, rule->name, variant->slots, arena)
                           : variant->settings.kernel,
        .is_function = rule->is_function,
        .argument_count = rule->is_function ? ks_passed_count(variant->job, rule) : 0};
}

static bool same_entry(const ks_entry *a, const ks_entry *b)
{
    return strcmp(a->name, b->name) == 0 && a->is_function == b->is_function &&
           a->argument_count == b->argument_count;
}

/* Only the steps that run are compiled: the others' kernels may be under an #if. */
static void list_entries(ks_variant *variant, ks_arena *arena)
{
    size_t most = KS_MAX(variant->text->kernel->step_count, 1);
    ks_entry *entries = ks_arena_alloc(arena, most, sizeof *entries);
    const ks_call **firsts = ks_arena_alloc(arena, most, sizeof *firsts);
    variant->entries = entries;
    for (size_t i = 0; i < variant->calls.count; i++) {
        ks_call *call = &variant->calls.items[i];
        if (firsts[call->step]) {
            call->entry = firsts[call->step]->entry;
            continue;
        }
        firsts[call->step] = call;
        ks_entry entry = entry_of(variant, call->rule, arena);
        while (call->entry < variant->entry_count && !same_entry(&entries[call->entry], &entry))
            call->entry++;
        if (call->entry == variant->entry_count)
            entries[variant->entry_count++] = entry;
    }
    variant->settings.kernel = variant->entry_count ? entries[0].name : "";
}

bool ks_variant_settle(ks_variant *variant, ks_arena *arena, ks_error *err)
{
    if (!variant->text->kernel->language->settle(variant->text, variant->slots, &variant->launch,
                                                 arena, &variant->settings, err))
        return false;
    list_entries(variant, arena);
    return true;
}

/* A kernel with __cluster_dims__ has those clusters, whatever its launch says. */
static bool take_own_cluster(const int64_t own[3], ks_launch *launch, ks_error *why)
{
    if (own[0] && launch->cluster[0] && memcmp(own, launch->cluster, sizeof launch->cluster) != 0)
        return ks_fail(why, KS_BAD_INPUT,
                       "the kernel's __cluster_dims__ are (%" PRId64 ", %" PRId64 ", %" PRId64
                       "), which `cluster` contradicts; remove that key",
                       own[0], own[1], own[2]);
    if (own[0] * own[1] * own[2] > 1)
        memcpy(launch->cluster, own, sizeof launch->cluster);
    return true;
}

static bool needs_fit(ks_launch_needs needs, const ks_launch *launch, ks_error *why)
{
    if (needs.program_blocks > 1 && launch->cluster[0])
        return ks_fail(why, KS_BAD_INPUT,
                       "the kernel is compiled for clusters of %" PRId64 "; remove `cluster`",
                       needs.program_blocks);
    return needs.tensor_memory_columns <= TENSOR_MEMORY_COLUMNS ||
           ks_fail(why, KS_BAD_INPUT,
                   "%" PRId64 " columns of tensor memory, where the device has %d; make the tiles "
                   "smaller, or the stages fewer",
                   needs.tensor_memory_columns, TENSOR_MEMORY_COLUMNS);
}

static bool call_fits(const ks_call *call, const ks_artifact *artifact,
                      const ks_device_info *device, ks_error *why)
{
    if (call->rule->is_function)
        return true;
    if (!artifact)
        return ks_launch_fits(&call->launch, 0, device, why);
    const ks_compiled_entry *entry = &artifact->entries[call->entry];
    ks_launch launch = ks_launch_in_blocks(call->launch, artifact->needs);
    return needs_fit(artifact->needs, &call->launch, why) &&
           take_own_cluster(entry->cluster, &launch, why) &&
           ks_launch_fits(&launch, KS_MAX(entry->static_shared_bytes, 0), device, why);
}

bool ks_variant_fits(const ks_variant *variant, const ks_artifact *artifact,
                     const ks_device_info *device, ks_error *why)
{
    for (size_t i = 0; i < variant->calls.count; i++) {
        const ks_call *call = &variant->calls.items[i];
        if (call_fits(call, artifact, device, why))
            continue;
        if (call->rule->name)
            ks_error_prefix(why, "%s: '%s'", call->rule->where, call->rule->name);
        return false;
    }
    return true;
}

void ks_variant_source(const ks_variant *variant, ks_buf *out)
{
    variant->text->kernel->language->write(variant->text, variant->settings.all, out);
}

static ks_row_launch row_of(const ks_variant *variant, const ks_call *call)
{
    const ks_launch *launch = &call->launch;
    bool is_known = !call->rule->is_function;
    ks_row_launch row = {.kernel = variant->entries[call->entry].name,
                         .step = (int32_t)call->step,
                         .shared_bytes = is_known ? launch->shared_bytes : -1,
                         .cooperative = (uint8_t)launch->cooperative,
                         .time_ms = NAN,
                         .own = -1};
    for (int axis = 0; axis < 3; axis++) {
        row.grid[axis] = is_known ? launch->grid[axis] : -1;
        row.block[axis] = is_known ? launch->block[axis] : -1;
        row.cluster[axis] = is_known ? launch->cluster[axis] : -1;
    }
    return row;
}

ks_row_launch *ks_variant_launches(const ks_variant *variant, ks_arena *arena, size_t *count)
{
    const ks_kernel *kernel = variant->text->kernel;
    *count = 0;
    if (!kernel->step_count && !kernel->is_function && !variant->launch.cluster[0] &&
        !variant->launch.cooperative)
        return NULL;
    size_t most = KS_MAX(kernel->step_count, 1);
    ks_row_launch *rows = ks_arena_alloc(arena, most, sizeof *rows);
    for (size_t i = 0; i < variant->calls.count; i++) {
        const ks_call *call = &variant->calls.items[i];
        if (rows[call->step].count == 0)
            rows[call->step] = row_of(variant, call);
        rows[call->step].count++;
    }
    for (size_t i = 0; i < most; i++)
        if (rows[i].count)
            rows[(*count)++] = rows[i];
    return rows;
}

bool ks_variant_plan(const ks_variant *variant, ks_key program, const ks_artifact *artifact,
                     ks_arena *arena, ks_plan *plan, ks_error *err)
{
    const ks_job *job = variant->job;
    const ks_kernel *kernel = variant->text->kernel;
    /* A symbol may be under an #if, and a reference or an outside kernel may do without it. */
    bool may_lack = kernel != &job->kernel || variant->text->has_conditions;
    *plan = (ks_plan){.program = program,
                      .binary = artifact ? artifact->binary : (ks_bytes){0},
                      .is_assembly = kernel->language->is_assembly};
    ks_binding binding = {job,
                          kernel,
                          variant->slots,
                          variant->calls,
                          variant->entries,
                          artifact,
                          may_lack,
                          kernel->language->chooses_block};
    return ks_bind(&binding, arena, plan, err);
}
