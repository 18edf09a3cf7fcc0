#include "sweep/crew.h"

#include "base/map.h"
#include "cluster/binding.h"
#include "cluster/cores.h"
#include "process/scratch.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_LISTED_RANKS = 8 };

static void divide_cores(ks_crew *crew, const ks_buf *gathered, ks_buf *verdict)
{
    ks_place *places = ks_alloc(crew->size, sizeof *places);
    size_t *shares = ks_alloc(crew->size, sizeof *shares);
    for (size_t i = 0; i < crew->size; i++)
        memcpy(&places[i], gathered[i].data, sizeof *places);
    ks_cores_divide(places, crew->size, shares);
    for (size_t i = 0; i < crew->size; i++) {
        ks_member *member = &crew->members[i];
        memcpy(member->host, places[i].host, sizeof member->host);
        member->cores = CPU_COUNT(&places[i].bound);
        member->compilers = crew->options.compilers ? crew->options.compilers : (int64_t)shares[i];
        ks_buf_add(verdict, &places[i].bound, sizeof(cpu_set_t));
    }
    free(places);
    free(shares);
}

static void share_members(ks_crew *crew)
{
    ks_buf members = {0};
    ks_buf_add(&members, crew->members, crew->size * sizeof *crew->members);
    ks_world_share(crew->world, &members);
    memcpy(crew->members, members.data, members.size);
    ks_buf_free(&members);
}

void ks_crew_start(ks_crew *crew, ks_world *world, const ks_crew_options *options)
{
    size_t size = (size_t)ks_world_size(world);
    size_t rank = (size_t)ks_world_rank(world);
    *crew = (ks_crew){.world = world,
                      .options = *options,
                      .size = size,
                      .members = ks_alloc(size, sizeof(ks_member)),
                      .on_host = options->device == KS_WANT_HOST};
    ks_place place = ks_place_of_this_rank();
    ks_buf *gathered = ks_world_gather(world, (ks_bytes){&place, sizeof place});
    ks_buf masks = {0};
    if (gathered)
        divide_cores(crew, gathered, &masks);
    ks_world_free_gathered(world, gathered);
    ks_world_share(world, &masks);
    memcpy(&place.bound, masks.data + rank * sizeof(cpu_set_t), sizeof(cpu_set_t));
    ks_buf_free(&masks);
    /* If this is refused, the rank works on the cores that it has. */
    sched_setaffinity(0, sizeof place.bound, &place.bound);
    share_members(crew);
    ks_scratch_remove_stale();
    crew->pool = ks_pool_create((size_t)crew->members[rank].compilers);
    if (!options->compile_only)
        crew->runner = ks_runner_create(crew->on_host ? "host" : "cuda");
}

static void give_device(ks_crew *crew, ks_member *member, const ks_device_info *device)
{
    member->has_device = true;
    member->device = *device;
    memcpy(member->device.host, member->host, sizeof member->host);
    if (crew->on_host)
        snprintf(member->device.uuid, sizeof member->device.uuid, "CPU-%.40s", member->host);
    if (crew->options.arch || crew->on_host)
        snprintf(member->arch, sizeof member->arch, "%s",
                 crew->options.arch ? crew->options.arch : KS_DEFAULT_ARCH);
    else
        snprintf(member->arch, sizeof member->arch, "sm_%d", (int)(device->arch % 1000));
}

static size_t count_unused(const ks_view *views, const int *choices, size_t rank_count)
{
    ks_map seen = {0};
    size_t used = 0;
    for (size_t rank = 0; rank < rank_count; rank++) {
        used += choices[rank] >= 0;
        for (size_t i = 0; i < views[rank].count; i++) {
            const char *uuid = views[rank].devices[i].uuid;
            ks_map_put(&seen, ks_key_of(uuid, strlen(uuid)), 1);
        }
    }
    size_t unused = seen.count - used;
    ks_map_free(&seen);
    return unused;
}

/* Each rank has sent its devices, and then why there are none, if so. */
static void choose_devices(ks_crew *crew, const ks_buf *gathered)
{
    ks_view *views = ks_alloc(crew->size, sizeof *views);
    int *choices = ks_alloc(crew->size, sizeof *choices);
    for (size_t i = 0; i < crew->size; i++) {
        char *reason = crew->members[i].no_gpu;
        size_t bytes = gathered[i].size - sizeof crew->members[i].no_gpu;
        views[i] =
            (ks_view){(const ks_device_info *)gathered[i].data, bytes / sizeof(ks_device_info)};
        memcpy(reason, gathered[i].data + bytes, gathered[i].size - bytes);
    }
    if (!crew->on_host) {
        ks_bind_gpus(views, crew->size, choices);
        crew->unused_gpus = count_unused(views, choices, crew->size);
    }
    for (size_t i = 0; i < crew->size; i++) {
        crew->members[i].visible_gpus = crew->on_host ? 0 : (int64_t)views[i].count;
        if (views[i].count > 0 && choices[i] >= 0)
            give_device(crew, &crew->members[i], &views[i].devices[choices[i]]);
    }
    free(views);
    free(choices);
}

/* Returns whether any rank has a device. */
static bool bind_devices(ks_crew *crew, ks_error *why_not)
{
    ks_device_info devices[KS_MAX_DEVICES];
    size_t count = ks_runner_devices(crew->runner, devices, why_not);
    ks_buf view = {0};
    char reason[sizeof crew->members->no_gpu] = "";
    snprintf(reason, sizeof reason, "%.*s", (int)sizeof reason - 1, why_not->message);
    ks_buf_add(&view, devices, count * sizeof *devices);
    ks_buf_add(&view, reason, sizeof reason);
    ks_buf *gathered = ks_world_gather(crew->world, ks_buf_bytes(&view));
    ks_buf_free(&view);
    if (gathered)
        choose_devices(crew, gathered);
    ks_world_free_gathered(crew->world, gathered);
    share_members(crew);
    bool any = false;
    for (size_t i = 0; i < crew->size; i++)
        any = any || crew->members[i].has_device;
    return any;
}

static void explain_sharing(const ks_crew *crew, const ks_observer *observer)
{
    ks_buf ranks = {0};
    size_t count = 0;
    for (size_t i = 0; i < crew->size; i++) {
        const ks_member *member = &crew->members[i];
        if (!member->has_device && member->visible_gpus > 0 && count++ < MAX_LISTED_RANKS)
            ks_buf_printf(&ranks, "%s%zu (%s)", ranks.size ? ", " : "", i, member->host);
    }
    if (count)
        ks_notify(observer, KS_WARNING,
                  "rank%s %s%s can see only GPUs that other ranks time on, and will only compile: "
                  "two ranks on one GPU would spoil each other's times. If there are more GPUs, "
                  "check CUDA_VISIBLE_DEVICES; with mpirun under Slurm, ask for --gres=gpu:N and "
                  "not --gpus-per-task",
                  count > 1 ? "s" : "", ranks.data, count > MAX_LISTED_RANKS ? " and more" : "");
    ks_buf_free(&ranks);
}

static void explain_binding(const ks_crew *crew, const ks_observer *observer)
{
    explain_sharing(crew, observer);
    size_t blind = 0;
    size_t last = 0;
    for (size_t i = 0; i < crew->size; i++) {
        bool sees = crew->members[i].has_device || crew->members[i].visible_gpus > 0;
        blind += !sees;
        last = sees ? last : i;
    }
    if (blind)
        ks_notify(observer, KS_NOTE,
                  "%zu of %zu ranks see no GPU, and will only compile (rank %zu on %s: %s)", blind,
                  crew->size, last, crew->members[last].host, crew->members[last].no_gpu);
    if (crew->unused_gpus)
        ks_notify(observer, KS_NOTE,
                  "%zu visible GPU%s left unused; start a rank for each GPU, with mpirun or srun",
                  crew->unused_gpus, crew->unused_gpus > 1 ? "s are" : " is");
}

static bool find_devices(ks_crew *crew, ks_language language, const ks_timing *timing,
                         const ks_observer *observer, ks_error *err)
{
    bool speaks = ks_world_rank(crew->world) == 0;
    bool found = bind_devices(crew, &crew->no_gpu);
    if (!found && crew->options.device == KS_WANT_AUTO) {
        if (speaks)
            ks_notify(observer, KS_WARNING,
                      "NO GPU FOUND (%s).\nKernels will run on the CPU (the 'host' "
                      "device): all times are CPU times, and say nothing about a GPU.",
                      crew->no_gpu.message);
        crew->on_host = true;
        ks_runner_destroy(crew->runner);
        crew->runner = ks_runner_create("host");
        ks_pool_introduce(crew->pool, language, true, timing);
        ks_error why_not;
        found = bind_devices(crew, &why_not);
    }
    if (!found && crew->options.device != KS_WANT_CUDA_IF_ANY)
        return ks_fail(err, KS_FAILED,
                       "no rank has a GPU (%s); use --device host to run on the CPU, or "
                       "'ksweep compile' to compile only",
                       crew->no_gpu.message);
    if (speaks && found)
        explain_binding(crew, observer);
    if (!crew->members[ks_world_rank(crew->world)].has_device) {
        ks_runner_destroy(crew->runner);
        crew->runner = NULL;
    }
    return true;
}

/* Any rank may compile any variant, so they must all give the same code. */
static bool compare_compilers(ks_crew *crew, ks_error *err)
{
    bool works = ks_pool_identity(crew->pool, &crew->compilers, err);
    ks_buf first = {0};
    ks_buf_add(&first, crew->compilers.data, crew->compilers.size);
    ks_world_share(crew->world, &first);
    if (works && strcmp(first.data, crew->compilers.data) != 0)
        works = ks_fail(err, KS_BAD_INPUT,
                        "its compilers (%s) are not rank 0's (%s); load the same modules "
                        "on every node",
                        crew->compilers.data, first.data);
    ks_buf_free(&first);
    return ks_world_agree(crew->world, works, err);
}

bool ks_crew_assemble(ks_crew *crew, ks_language language, ks_timing *timing,
                      const ks_observer *observer, ks_error *err)
{
    ks_buf brief = {0};
    ks_put_u8(&brief, (uint8_t)language);
    ks_buf_add(&brief, timing, sizeof *timing);
    ks_world_share(crew->world, &brief);
    ks_reader in = ks_read(ks_buf_bytes(&brief));
    language = (ks_language)ks_get_u8(&in);
    ks_get_raw(&in, timing, sizeof *timing);
    ks_buf_free(&brief);

    ks_pool_introduce(crew->pool, language, crew->on_host, timing);
    if (crew->runner && !find_devices(crew, language, timing, observer, err))
        return false;
    if (crew->runner)
        ks_runner_open(crew->runner, &crew->members[ks_world_rank(crew->world)].device, timing);
    return compare_compilers(crew, err);
}

void ks_crew_dismiss(ks_crew *crew)
{
    ks_pool_destroy(crew->pool);
    ks_runner_destroy(crew->runner);
    crew->pool = NULL;
    crew->runner = NULL;
}

void ks_crew_free(ks_crew *crew)
{
    ks_crew_dismiss(crew);
    ks_buf_free(&crew->compilers);
    free(crew->members);
}
