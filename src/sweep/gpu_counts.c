#include "sweep/gpu_counts.h"

#include "job_file/target.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define REMEDY "give one count for all with --set " KS_MULTIPROCESSORS "=N"

/* A results file has one value for each constant, and refuses a resume that changes a binding one.
 * So it gets the numbers only where all its rows must share them, and otherwise the expressions. */
static void describe_constants(ks_prepared_job *prepared)
{
    const ks_job *job = prepared->job;
    const ks_job_target *target = job->target;
    if (ks_where_count_is_shared(job)) {
        ks_constant *constants = ks_arena_copy(&prepared->arena, job->constants,
                                               job->constant_count * sizeof *constants);
        for (size_t i = 0; i < job->constant_count; i++)
            constants[i].binding |= strcmp(constants[i].name, KS_MULTIPROCESSORS) == 0;
        prepared->manifest.constants = constants;
        return;
    }
    ks_workload *workloads =
        ks_arena_copy(&prepared->arena, job->workloads, job->workload_count * sizeof *workloads);
    for (size_t w = 0; w < job->workload_count; w++)
        workloads[w].constants = target->portable_constants[w];
    prepared->manifest.workloads = workloads;
}

static bool add_copy(ks_job_copies *copies, const char *path, const ks_job_options *options,
                     const ks_observer *observer, ks_error *err)
{
    ks_prepared_job *prepared = ks_prepared_job_open(path, options, observer, err);
    if (!prepared)
        return false;
    if (prepared->job->target->multiprocessors)
        describe_constants(prepared);
    copies->items = ks_grow(copies->items, &copies->capacity, copies->count + 1, sizeof prepared);
    copies->items[copies->count++] = prepared;
    return true;
}

void ks_tell_assumed_count(const ks_job *job, const ks_observer *observer)
{
    int64_t count = job->target->multiprocessors;
    if (count)
        ks_notify(observer, KS_NOTE,
                  "with no GPU to ask, `multiprocessors` is taken to be %" PRId64
                  ", as is usual for the architecture; --set multiprocessors=N changes that",
                  count);
}

bool ks_open_without_gpus(ks_job_copies *copies, const char *path, const ks_job_options *options,
                          const ks_observer *observer, ks_error *err)
{
    if (!add_copy(copies, path, options, observer, err))
        return false;
    ks_tell_assumed_count(copies->items[0]->job, observer);
    return true;
}

static bool has_count(const ks_job_copies *copies, int64_t count)
{
    for (size_t i = 0; i < copies->count; i++)
        if (copies->items[i]->job->target->multiprocessors == count)
            return true;
    return false;
}

/* Devices of one name are one model, whose variants any of them may get. */
static bool check_model(const ks_cluster *cluster, const ks_member *member, ks_error *err)
{
    for (const ks_member *other = cluster->members; other < member; other++)
        if (other->has_device && other->device.multiprocessors != member->device.multiprocessors &&
            strcmp(other->device.name, member->device.name) == 0)
            return ks_fail(err, KS_BAD_INPUT,
                           "the GPUs named %s differ in their count of multiprocessors; " REMEDY,
                           member->device.name);
    return true;
}

static void say_nothing(void *context, ks_tone tone, const char *text)
{
    (void)context, (void)tone, (void)text;
}

static bool add_twin(ks_job_copies *copies, const char *path, ks_job_options options,
                     const ks_device_info *first, const ks_device_info *device, ks_error *err)
{
    const char *where = ks_where_count_is_shared(copies->items[0]->job);
    if (where)
        return ks_fail(err, KS_BAD_INPUT,
                       "%s: this depends on `multiprocessors` and must be the same for all rows, "
                       "but the %s has %" PRId64 " and the %s has %" PRId64
                       "; run each model into a file of its own, or " REMEDY,
                       where, first->name, first->multiprocessors, device->name,
                       device->multiprocessors);
    options.multiprocessors = device->multiprocessors;
    if (!add_copy(copies, path, &options, &(ks_observer){.say = say_nothing}, err)) {
        ks_error_append(err, " (on the %s)", device->name);
        return false;
    }
    return ks_source_add_twin(copies->items[0]->source, copies->items[copies->count - 1]->source,
                              err);
}

bool ks_open_for_gpus(ks_job_copies *copies, const char *path, ks_job_options options,
                      const ks_cluster *cluster, const ks_observer *observer, ks_error *err)
{
    const ks_member *first = cluster->members;
    while (!first->has_device)
        first++;
    options.multiprocessors = first->device.multiprocessors;
    if (!add_copy(copies, path, &options, observer, err))
        return false;
    const ks_job *job = copies->items[0]->job;
    if (!job->target->multiprocessors)
        return true;
    for (const ks_member *member = first; member < cluster->members + cluster->size; member++) {
        if (!member->has_device)
            continue;
        if (!check_model(cluster, member, err) ||
            (!has_count(copies, member->device.multiprocessors) &&
             !add_twin(copies, path, options, &first->device, &member->device, err)))
            return false;
    }
    if (ks_where_count_is_shared(job))
        ks_notify(observer, KS_NOTE,
                  "`multiprocessors` is %" PRId64 " for all rows of the file; to go on with one "
                  "that was begun with another count, pass --set multiprocessors=N",
                  options.multiprocessors);
    return true;
}

bool ks_open_like_rank_0(ks_job_copies *copies, const char *path, const ks_job_options *options,
                         const ks_cluster *cluster, ks_error *err)
{
    const ks_observer silent = {.say = say_nothing};
    return add_copy(copies, path, options, &silent, err) ||
           (options->multiprocessors == KS_COUNT_TO_COME &&
            ks_open_for_gpus(copies, path, *options, cluster, &silent, err));
}

void ks_job_copies_free(ks_job_copies *copies)
{
    for (size_t i = 0; i < copies->count; i++)
        ks_prepared_job_close(copies->items[i]);
    free(copies->items);
    *copies = (ks_job_copies){0};
}
