#include "cluster/rank_setup.h"

#include "backend/backends.h"
#include "base/map.h"
#include "cluster/binding.h"
#include "cluster/cores.h"
#include "process/room.h"
#include "process/scratch.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_LISTED_RANKS = 8 };

struct ks_rank_setup {
    ks_cluster cluster;
    ks_rank_options options;
    ks_member *members; /* the cluster's */
    ks_children children;
    size_t unused_gpus; /* known on rank 0 */
    bool has_looked;    /* for devices */
    char arch[sizeof((ks_member *)NULL)->arch];
    ks_buf compilers;
    ks_error no_gpu;
};

static void divide_cores(ks_rank_setup *setup, const ks_buf *gathered, ks_buf *verdict)
{
    ks_place *places = ks_alloc(setup->cluster.size, sizeof *places);
    ks_rank_share *shares = ks_alloc(setup->cluster.size, sizeof *shares);
    for (size_t i = 0; i < setup->cluster.size; i++)
        memcpy(&places[i], gathered[i].data, sizeof *places);
    ks_cores_divide(places, setup->cluster.size, shares);
    for (size_t i = 0; i < setup->cluster.size; i++) {
        ks_member *member = &setup->members[i];
        memcpy(member->host, places[i].host, sizeof member->host);
        member->cores = CPU_COUNT(&places[i].bound);
        int64_t asked = setup->options.compilers;
        member->compilers = asked ? asked : (int64_t)shares[i].compilers;
        member->idle_cores = asked ? 0 : (int64_t)(shares[i].cores - shares[i].compilers);
        member->lacks_processes = shares[i].lacks_processes;
        member->memory_mb = shares[i].memory_mb;
        ks_buf_add(verdict, &places[i].bound, sizeof(cpu_set_t));
    }
    free(places);
    free(shares);
}

static void share_members(ks_rank_setup *setup)
{
    ks_buf members = {0};
    ks_buf_add(&members, setup->members, setup->cluster.size * sizeof *setup->members);
    ks_world_share(setup->cluster.world, &members);
    memcpy(setup->members, members.data, members.size);
    ks_buf_free(&members);
}

ks_rank_setup *ks_rank_setup_begin(ks_world *world, const ks_rank_options *options)
{
    size_t size = (size_t)ks_world_size(world);
    size_t rank = (size_t)ks_world_rank(world);
    ks_rank_setup *setup = ks_alloc(1, sizeof *setup);
    setup->options = *options;
    setup->members = ks_alloc(size, sizeof *setup->members);
    setup->cluster = (ks_cluster){.world = world,
                                  .backend = options->backend ? options->backend : ks_backends[0],
                                  .members = setup->members,
                                  .size = size,
                                  .compilers = "",
                                  .no_gpu = setup->no_gpu.message};
    ks_place place = ks_place_of_this_rank();
    ks_buf *gathered = ks_world_gather(world, (ks_bytes){&place, sizeof place});
    ks_buf masks = {0};
    if (gathered)
        divide_cores(setup, gathered, &masks);
    ks_world_free_gathered(world, gathered);
    ks_world_share(world, &masks);
    memcpy(&place.bound, masks.data + rank * sizeof(cpu_set_t), sizeof(cpu_set_t));
    ks_buf_free(&masks);
    /* If this is refused, the rank works on the cores that it has. */
    sched_setaffinity(0, sizeof place.bound, &place.bound);
    share_members(setup);
    ks_scratch_remove_stale();
    setup->children.pool = ks_pool_create((size_t)setup->members[rank].compilers);
    ks_pool_limit_memory(setup->children.pool, setup->members[rank].memory_mb);
    if (!options->compile_only)
        setup->children.runner = ks_runner_create(setup->cluster.backend);
    return setup;
}

static void give_device(ks_member *member, const ks_device_info *device)
{
    member->has_device = true;
    member->device = *device;
    memcpy(member->device.host, member->host, sizeof member->host);
    if (!device->uuid[0])
        snprintf(member->device.uuid, sizeof member->device.uuid, "CPU-%.40s", member->host);
    if (!device->arch)
        snprintf(member->arch, sizeof member->arch, "%s", KS_DEFAULT_ARCH);
    else
        snprintf(member->arch, sizeof member->arch, "sm_%d", (int)(device->arch % 1000));
}

static size_t count_unused(const ks_visible_gpus *views, const int *choices, size_t rank_count)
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
static void choose_devices(ks_rank_setup *setup, const ks_buf *gathered)
{
    ks_visible_gpus *views = ks_alloc(setup->cluster.size, sizeof *views);
    int *choices = ks_alloc(setup->cluster.size, sizeof *choices);
    for (size_t i = 0; i < setup->cluster.size; i++) {
        char *reason = setup->members[i].no_gpu;
        size_t bytes = gathered[i].size - sizeof setup->members[i].no_gpu;
        views[i] = (ks_visible_gpus){(const ks_device_info *)gathered[i].data,
                                     bytes / sizeof(ks_device_info)};
        memcpy(reason, gathered[i].data + bytes, gathered[i].size - bytes);
    }
    bool is_exclusive = setup->cluster.backend->is_exclusive;
    if (is_exclusive) {
        ks_bind_gpus(views, setup->cluster.size, choices);
        setup->unused_gpus = count_unused(views, choices, setup->cluster.size);
    }
    for (size_t i = 0; i < setup->cluster.size; i++) {
        setup->members[i].visible_gpus = is_exclusive ? (int64_t)views[i].count : 0;
        if (views[i].count > 0 && choices[i] >= 0)
            give_device(&setup->members[i], &views[i].devices[choices[i]]);
    }
    free(views);
    free(choices);
}

/* Returns whether any rank has a device. */
static bool bind_devices(ks_rank_setup *setup, ks_error *why_not)
{
    ks_device_info devices[KS_MAX_DEVICES];
    size_t count = ks_runner_devices(setup->children.runner, devices, why_not);
    ks_buf view = {0};
    char reason[sizeof setup->members->no_gpu] = "";
    snprintf(reason, sizeof reason, "%.*s", (int)sizeof reason - 1, why_not->message);
    ks_buf_add(&view, devices, count * sizeof *devices);
    ks_buf_add(&view, reason, sizeof reason);
    ks_buf *gathered = ks_world_gather(setup->cluster.world, ks_buf_bytes(&view));
    ks_buf_free(&view);
    if (gathered)
        choose_devices(setup, gathered);
    ks_world_free_gathered(setup->cluster.world, gathered);
    share_members(setup);
    bool any = false;
    for (size_t i = 0; i < setup->cluster.size; i++)
        any = any || setup->members[i].has_device;
    return any;
}

static void explain_sharing(const ks_rank_setup *setup, const ks_observer *observer)
{
    ks_buf ranks = {0};
    size_t count = 0;
    for (size_t i = 0; i < setup->cluster.size; i++) {
        const ks_member *member = &setup->members[i];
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

static void explain_binding(const ks_rank_setup *setup, const ks_observer *observer)
{
    explain_sharing(setup, observer);
    size_t blind = 0;
    size_t last = 0;
    for (size_t i = 0; i < setup->cluster.size; i++) {
        bool sees = setup->members[i].has_device || setup->members[i].visible_gpus > 0;
        blind += !sees;
        last = sees ? last : i;
    }
    if (blind)
        ks_notify(observer, KS_NOTE,
                  "%zu of %zu ranks see no GPU, and will only compile (rank %zu on %s: %s)", blind,
                  setup->cluster.size, last, setup->members[last].host,
                  setup->members[last].no_gpu);
    if (setup->unused_gpus)
        ks_notify(observer, KS_NOTE,
                  "%zu visible GPU%s left unused; start a rank for each GPU, with mpirun or srun",
                  setup->unused_gpus, setup->unused_gpus > 1 ? "s are" : " is");
}

static void explain_idle_cores(const ks_rank_setup *setup, const ks_observer *observer)
{
    const ks_member *worst = setup->members;
    size_t count = 0;
    for (const ks_member *m = setup->members; m < setup->members + setup->cluster.size; m++) {
        count += m->idle_cores > 0;
        worst = m->idle_cores > worst->idle_cores ? m : worst;
    }
    if (count && worst->lacks_processes)
        ks_notify(
            observer, KS_NOTE,
            "a limit on processes, not cores, sets the number of compilers on %zu rank%s: rank "
            "%td on %s has enough for %" PRId64 " of its %" PRId64 " cores. Raise `ulimit -u` "
            "or the control group's pids.max, or pass --compilers",
            count, count > 1 ? "s" : "", worst - setup->members, worst->host, worst->compilers,
            worst->compilers + worst->idle_cores);
    else if (count)
        ks_notify(observer, KS_NOTE,
                  "memory, not cores, sets the number of compilers on %zu rank%s: rank %td on %s "
                  "has %.0f MiB, enough for %" PRId64 " of its %" PRId64 " cores. Ask for more "
                  "(in Slurm, --mem-per-cpu=2G), or pass --compilers",
                  count, count > 1 ? "s" : "", worst - setup->members, worst->host,
                  worst->memory_mb, worst->compilers, worst->compilers + worst->idle_cores);
}

/* Returns whether any rank has a device of it. */
static bool fall_back_on(ks_rank_setup *setup, const ks_backend *backend,
                         const ks_observer *observer)
{
    if (ks_world_rank(setup->cluster.world) == 0)
        ks_notify(observer, KS_WARNING, "NO GPU FOUND (%s).\n%s", setup->no_gpu.message,
                  backend->fallback_warning);
    setup->cluster.backend = backend;
    ks_runner_destroy(setup->children.runner);
    setup->children.runner = ks_runner_create(backend);
    ks_error why_not;
    return bind_devices(setup, &why_not);
}

bool ks_rank_setup_find_devices(ks_rank_setup *setup, const ks_observer *observer, ks_error *err)
{
    if (setup->has_looked || !setup->children.runner)
        return true;
    setup->has_looked = true;
    bool found = bind_devices(setup, &setup->no_gpu);
    /* A driver that cannot start its threads says only that it has failed. */
    if (!found && !ks_world_agree(setup->cluster.world, ks_has_room(err), err))
        return false;
    for (size_t i = 1; !found && !setup->options.backend && ks_backends[i]; i++)
        found = fall_back_on(setup, ks_backends[i], observer);
    if (!found && !setup->options.device_optional)
        return ks_fail(err, KS_FAILED,
                       "no rank has a GPU (%s); use --device host to run on the CPU, or "
                       "'ksweep compile' to compile only",
                       setup->no_gpu.message);
    if (found && ks_world_rank(setup->cluster.world) == 0)
        explain_binding(setup, observer);
    if (!setup->members[ks_world_rank(setup->cluster.world)].has_device) {
        ks_runner_destroy(setup->children.runner);
        setup->children.runner = NULL;
    }
    return true;
}

/* Any rank may compile any variant, so they must all give the same code. */
static bool compare_compilers(ks_rank_setup *setup, ks_error *err)
{
    bool works = ks_pool_identity(setup->children.pool, &setup->compilers, err);
    setup->cluster.compilers = ks_buf_text(&setup->compilers);
    ks_buf first = {0};
    ks_buf_add(&first, setup->compilers.data, setup->compilers.size);
    ks_world_share(setup->cluster.world, &first);
    if (works && strcmp(first.data, setup->compilers.data) != 0)
        works = ks_fail(err, KS_BAD_INPUT,
                        "its compilers (%s) are not rank 0's (%s); load the same modules "
                        "on every node",
                        setup->compilers.data, first.data);
    ks_buf_free(&first);
    return ks_world_agree(setup->cluster.world, works, err);
}

void ks_rank_setup_set_arch(ks_rank_setup *setup, const char *arch)
{
    setup->options.arch = arch;
}

static void adopt_arch(ks_rank_setup *setup, const char *arch)
{
    snprintf(setup->arch, sizeof setup->arch, "%s", arch);
    setup->cluster.arch = setup->arch;
    for (size_t i = 0; i < setup->cluster.size; i++)
        if (setup->members[i].has_device)
            memcpy(setup->members[i].arch, setup->arch, sizeof setup->arch);
}

bool ks_rank_setup_finish(ks_rank_setup *setup, const char *language, ks_timing timing,
                          const ks_observer *observer, ks_error *err)
{
    ks_buf brief = {0};
    ks_put_text(&brief, language);
    ks_put_text(&brief, setup->options.arch ? setup->options.arch : "");
    ks_buf_add(&brief, &timing, sizeof timing);
    ks_world_share(setup->cluster.world, &brief);
    ks_reader in = ks_read(ks_buf_bytes(&brief));
    language = ks_get_text(&in);
    const char *arch = ks_get_text(&in);
    ks_get_raw(&in, &timing, sizeof timing);
    const ks_backend *expected = setup->cluster.backend;
    ks_pool_introduce(setup->children.pool, language, expected->name, &timing);
    bool found = ks_rank_setup_find_devices(setup, observer, err);
    if (setup->cluster.backend != expected)
        ks_pool_introduce(setup->children.pool, language, setup->cluster.backend->name, &timing);
    if (arch[0])
        adopt_arch(setup, arch);
    ks_buf_free(&brief);
    if (ks_world_rank(setup->cluster.world) == 0)
        explain_idle_cores(setup, observer);
    if (found && setup->children.runner)
        ks_runner_open(setup->children.runner,
                       &setup->members[ks_world_rank(setup->cluster.world)].device, &timing);
    return found && compare_compilers(setup, err);
}

const ks_cluster *ks_rank_setup_cluster(const ks_rank_setup *setup)
{
    return &setup->cluster;
}

ks_children ks_rank_setup_take_children(ks_rank_setup *setup)
{
    ks_children children = setup->children;
    setup->children = (ks_children){0};
    return children;
}

void ks_rank_setup_destroy(ks_rank_setup *setup)
{
    if (!setup)
        return;
    ks_pool_destroy(setup->children.pool);
    ks_runner_destroy(setup->children.runner);
    ks_buf_free(&setup->compilers);
    free(setup->members);
    free(setup);
}
