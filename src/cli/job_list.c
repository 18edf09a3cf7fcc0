#include "cli/job_list.h"

#include "backend/backends.h"
#include "base/map.h"
#include "cli/sweep_options.h"
#include "job_file/candidates.h"
#include "language/languages.h"

#include <string.h>

static bool name_the_job(const ks_job_list *list, size_t index, ks_error *err)
{
    const char *path = list->args->operands.items[index];
    if (list->count > 1 && !strstr(err->message, path))
        ks_error_prefix(err, "%s", path);
    return false;
}

bool ks_job_list_read(ks_job_list *list, bool *needs_devices, ks_error *err)
{
    list->count = list->args->operands.count;
    list->items = ks_arena_alloc(list->args->arena, list->count, sizeof *list->items);
    for (size_t i = 0; i < list->count; i++) {
        if (ks_open_without_gpus(&list->items[i].copies, list->args->operands.items[i],
                                 &list->reading, list->observer, err))
            continue;
        if (err->code != KS_FAILED || list->compile_only)
            return name_the_job(list, i, err);
        *needs_devices = true;
    }
    return true;
}

bool ks_job_list_read_rest(ks_job_list *list, const ks_cluster *cluster, ks_error *err)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].copies.count == 0 &&
            !ks_open_for_gpus(&list->items[i].copies, list->args->operands.items[i], list->reading,
                              cluster, list->observer, err))
            return name_the_job(list, i, err);
    return true;
}

static bool read_options(const ks_job_list *list, ks_listed_job *item, ks_error *err)
{
    const ks_args *args = list->args;
    item->sweep.job = item->copies.items[0];
    const ks_job *job = item->sweep.job->job;
    const ks_backend *backend = ks_backend_named(ks_args_text(args, "device", "auto"));
    if (ks_job_is_corpus(job) && (!list->compile_only || (backend && backend->build)))
        return ks_fail(err, KS_BAD_INPUT,
                       "%s is a corpus, with no launches or arguments, so it can only be compiled "
                       "for a GPU: use `ksweep compile`. To measure its kernels, write a job that "
                       "names it as `candidates`",
                       job->path);
    item->toolchain = ks_job_toolchain(job, args->arena);
    if (!ks_choose_arch(args, job, &item->arch, err) ||
        !ks_read_sweep_options(args, job, list->compile_only, &item->sweep.options, err))
        return false;
    item->sweep.options.reading = list->reading;
    if (list->compile_only && !item->arch)
        return ks_fail(err, KS_BAD_INPUT,
                       "compile needs --arch, such as --arch sm_90 for an H100, or `arch` in the "
                       "job");
    const ks_param *clock = ks_first_clock_param(job);
    if (clock && !list->compile_only && !ks_args_has(args, "allow-clock-control"))
        return ks_fail(err, KS_BAD_INPUT,
                       "%s: '%s' changes the GPU's settings for everyone who uses it; if the "
                       "GPU is yours alone, pass --allow-clock-control",
                       clock->where, clock->name);
    return true;
}

bool ks_job_list_read_options(ks_job_list *list, ks_error *err)
{
    const char *const *paths = list->args->operands.items;
    ks_map outputs = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < list->count; i++) {
        ok = read_options(list, &list->items[i], err) || name_the_job(list, i, err);
        const char *output = ok ? list->items[i].sweep.options.output : "";
        uint64_t other = ks_map_put(&outputs, ks_key_of(output, strlen(output)), i);
        if (ok && other != KS_ABSENT)
            ok = ks_fail(err, KS_BAD_INPUT,
                         "%s and %s would both write %s; give one of them another `name`",
                         paths[other], paths[i], output);
    }
    ks_map_free(&outputs);
    return ok;
}

/* A runner opens its counters once, and prepares itself for one job's PyTorch problems. */
static bool is_sociable(const ks_job *job)
{
    return job->counter_count == 0 && !ks_job_has_problems(job);
}

/* The rest of a job's timing travels with each plan. */
static bool can_share(const ks_listed_job *a, const ks_listed_job *b)
{
    const ks_timing *x = &a->sweep.job->job->timing;
    const ks_timing *y = &b->sweep.job->job->timing;
    return is_sociable(a->sweep.job->job) && is_sociable(b->sweep.job->job) &&
           strcmp(a->toolchain, b->toolchain) == 0 &&
           strcmp(a->arch ? a->arch : "", b->arch ? b->arch : "") == 0 &&
           x->has_functions == y->has_functions && x->sanitize == y->sanitize &&
           (!x->sanitize || x->timeout_s == y->timeout_s) &&
           x->compile_timeout_s == y->compile_timeout_s &&
           x->compile_memory_mb == y->compile_memory_mb;
}

ks_job_group ks_job_list_take_group(ks_job_list *list)
{
    ks_job_group group = {0};
    size_t capacity = 0;
    for (ks_listed_job *item = list->items; item < list->items + list->count; item++) {
        if (item->is_taken || (group.first && !can_share(group.first, item)))
            continue;
        item->is_taken = true;
        group.first = group.first ? group.first : item;
        group.jobs = (ks_sweep_job **)ks_arena_grow(list->args->arena, (void *)group.jobs,
                                                    &capacity, group.count + 1, sizeof(void *));
        group.jobs[group.count++] = &item->sweep;
    }
    return group;
}

void ks_job_list_free(ks_job_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        ks_job_copies_free(&list->items[i].copies);
}
