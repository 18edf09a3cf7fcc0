#include "backend/backends.h"
#include "backend/sensors.h"
#include "cli/progress.h"
#include "cli/sweep_command.h"
#include "cluster/gpu_fit.h"
#include "cluster/tasks.h"
#include "config.h"
#include "language/cuda/nvcc.h"
#include "language/cuda/toolkit.h"
#include "store/version.h"

#include <inttypes.h>
#include <string.h>

static void print_libraries(const ks_cluster *cluster)
{
    ks_error err;
    const ks_toolkit *toolkit = ks_toolkit_load(&err);
    printf("ksweep        %s\nMPI           %s\nHDF5          %s\n", KS_VERSION,
           ks_world_mpi_version(cluster->world), ks_hdf5_version());
    printf("NVRTC         %s (%s)\n", cluster->compilers, toolkit ? toolkit->path : err.message);
    printf("CUDA headers  %s\n", toolkit && toolkit->include_folder_count
                                     ? toolkit->include_folders[0]
                                     : "not found: kernels cannot include cuda_fp16.h");
    const ks_nvcc *nvcc = ks_nvcc_find(&err);
    if (nvcc)
        printf("nvcc          %s (%s), with %s\n", nvcc->version, nvcc->path, nvcc->host_compiler);
    else
        printf("nvcc          needed only for host code: %s\n", err.message);
    for (const ks_backend *const *backend = ks_backends; *backend; backend++) {
        if (!(*backend)->identify)
            continue;
        ks_buf identity = {0};
        const char *compiler = (*backend)->identify(&identity, &err) ? identity.data : err.message;
        printf("%s device   %.*s\n", (*backend)->name, (int)strcspn(compiler, "\n"), compiler);
        ks_buf_free(&identity);
    }
    const ks_member *own = &cluster->members[0];
    ks_sensors *sensors = own->has_device ? ks_sensors_open(own->device.uuid, &err) : NULL;
    printf("driver        %s\n", own->has_device ? own->device.driver : cluster->no_gpu);
    printf("NVML          %s\n", sensors           ? "found"
                                 : own->has_device ? err.message
                                                   : "not needed on rank 0, which has no GPU");
    ks_sensors_close(sensors);
    printf("CUPTI         %s\n", !own->has_device        ? "not needed on rank 0, which has no GPU"
                                 : own->device.has_cupti ? "found"
                                                         : "not found: times are by events");
}

static void print_ranks(const ks_cluster *cluster)
{
    size_t gpus = 0;
    printf("\n%-5s %-20s %5s %9s  %s\n", "rank", "host", "cores", "compilers", "GPU");
    for (size_t rank = 0; rank < cluster->size; rank++) {
        const ks_member *m = &cluster->members[rank];
        printf("%-5zu %-20s %5" PRId64 " %9" PRId64 "  ", rank, m->host, m->cores, m->compilers);
        if (m->has_device)
            printf("%s, %s, %s\n", m->device.name, m->arch, m->device.uuid);
        else
            printf("none: %s\n", m->visible_gpus ? "other ranks time on all it sees" : m->no_gpu);
        gpus += m->has_device;
    }
    if (gpus == 0)
        puts("\nNo rank has a GPU: 'run' would use the host device, and give CPU times.");
}

static bool run(const ks_args *args, ks_error *err)
{
    ks_world *world = ks_world_join(err);
    if (!world)
        return false;
    ks_progress_view view;
    ks_observer observer = ks_progress_observer(&view, false);
    ks_rank_options options;
    ks_timing limits = {.compile_timeout_s = 60, .compile_memory_mb = 8192};
    bool ok = ks_world_agree(world, ks_read_rank_options(args, &options, err), err);
    if (ok) {
        options.backend = ks_backends[0];
        options.device_optional = true;
        ks_rank_setup *setup = ks_rank_setup_begin(world, &options);
        ok = ks_rank_setup_finish(setup, "", limits, &observer, err);
        if (ks_world_rank(world) == 0) {
            print_libraries(ks_rank_setup_cluster(setup));
            print_ranks(ks_rank_setup_cluster(setup));
            ks_warn_of_newer_ptx(ks_rank_setup_cluster(setup), &observer);
            ok = ok && ks_check_gpu_fit(ks_rank_setup_cluster(setup), NULL, NULL, err);
        }
        ks_rank_setup_destroy(setup);
    }
    ks_error apart;
    if (!ks_tasks_check(ks_world_size(world), &apart))
        ks_warn("%s", apart.message);
    return ks_leave_world(world, false, ok, err);
}

static const ks_option options[] = {KS_COMPILERS_OPTION, {0}};

const ks_command ks_doctor_command = {
    .name = "doctor",
    .operands = "",
    .summary = "list ranks, cores, GPUs and library versions, as a run would see them",
    .options = options,
    .notes = "Start it with the launcher and options that you mean to give 'run'.",
    .run = run,
};
