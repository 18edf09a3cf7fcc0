#include "backend/sensors.h"
#include "cli/progress.h"
#include "cli/sweep_command.h"
#include "compiler/host_build.h"
#include "compiler/toolkit.h"
#include "config.h"
#include "store/version.h"

#include <inttypes.h>
#include <string.h>

static void print_libraries(const ks_crew *crew)
{
    ks_error err;
    const ks_toolkit *toolkit = ks_toolkit_load(&err);
    printf("ksweep        %s\nMPI           %s\nHDF5          %s\n", KS_VERSION,
           ks_world_mpi_version(crew->world), ks_hdf5_version());
    printf("NVRTC         %s (%s)\n", ks_buf_text(&crew->compilers),
           toolkit ? toolkit->path : err.message);
    printf("CUDA headers  %s\n", toolkit && toolkit->include_folder_count
                                     ? toolkit->include_folders[0]
                                     : "not found: kernels cannot include cuda_fp16.h");
    ks_buf host = {0};
    const char *compiler = ks_host_compiler(&host, &err) ? host.data : err.message;
    printf("host device   %.*s\n", (int)strcspn(compiler, "\n"), compiler);
    ks_buf_free(&host);
    const ks_member *own = &crew->members[0];
    ks_sensors *sensors = own->has_device ? ks_sensors_open(own->device.uuid, &err) : NULL;
    printf("driver        %s\n", own->has_device ? own->device.driver : crew->no_gpu.message);
    printf("NVML          %s\n", sensors           ? "found"
                                 : own->has_device ? err.message
                                                   : "not needed on rank 0, which has no GPU");
    ks_sensors_close(sensors);
}

static void print_ranks(const ks_crew *crew)
{
    size_t gpus = 0;
    printf("\n%-5s %-20s %5s %9s  %s\n", "rank", "host", "cores", "compilers", "GPU");
    for (size_t rank = 0; rank < crew->size; rank++) {
        const ks_member *m = &crew->members[rank];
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
    ks_crew crew = {0};
    ks_crew_options options;
    ks_timing limits = {.compile_timeout_s = 60, .compile_memory_mb = 8192};
    bool ok = ks_world_agree(world, ks_read_crew_options(args, &options, err), err);
    if (ok) {
        options.device = KS_WANT_CUDA_IF_ANY;
        ks_crew_start(&crew, world, &options);
        ok = ks_crew_assemble(&crew, KS_LANGUAGE_CUDA, &limits, &observer, err);
        if (ks_world_rank(world) == 0) {
            print_libraries(&crew);
            print_ranks(&crew);
        }
    }
    if (ks_world_strangers(world) > 1)
        ks_warn("srun started %ld tasks, but MPI sees only one; use srun --mpi=pmix",
                ks_world_strangers(world));
    ks_crew_free(&crew);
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
