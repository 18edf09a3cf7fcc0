#include "cluster/tasks.h"

#include "base/memory.h"
#include "cluster/mpi_library.h"

#include <stdlib.h>

typedef enum { NO_LAUNCHER, OPEN_MPI_LAUNCHER, MPICH_LAUNCHER, SRUN } launcher_kind;

#ifdef OPEN_MPI
static const launcher_kind STRANGE_LAUNCHER = MPICH_LAUNCHER;
#define OUR_MPI "Open MPI"
#else
static const launcher_kind STRANGE_LAUNCHER = OPEN_MPI_LAUNCHER;
#define OUR_MPI "MPICH"
#endif

typedef struct {
    launcher_kind kind;
    long count; /* 0 if it does not say */
} launch;

static long number_in(const char *variable)
{
    const char *text = getenv(variable);
    return text ? strtol(text, NULL, 10) : 0;
}

/* MPICH's Hydra, which Intel MPI and MVAPICH use too, and MVAPICH's mpirun_rsh. Over a port, Hydra
 * tells a task only its own number and its node's count. */
static long count_of_hydra(void)
{
    if (!getenv("MPI_LOCALNRANKS"))
        return number_in("MV2_COMM_WORLD_SIZE");
    long at_least = KS_MAX(number_in("MPI_LOCALNRANKS"), number_in("PMI_ID") + 1);
    return KS_MAX(number_in("PMI_SIZE"), at_least);
}

/* An mpiexec starts its daemons through srun, so Slurm's count comes after theirs. A batch script
 * or an salloc shell is no step, and has no such count. */
static launch read_launch(void)
{
    if (getenv("OMPI_COMM_WORLD_SIZE"))
        return (launch){OPEN_MPI_LAUNCHER, number_in("OMPI_COMM_WORLD_SIZE")};
    if (count_of_hydra())
        return (launch){MPICH_LAUNCHER, count_of_hydra()};
    if (getenv("SLURM_STEP_NUM_TASKS"))
        return (launch){SRUN, number_in("SLURM_STEP_NUM_TASKS")};
    return (launch){NO_LAUNCHER, number_in("PMI_SIZE")};
}

bool ks_tasks_need_mpi(void)
{
    launch found = read_launch();
    if (found.count == 1 || found.kind == STRANGE_LAUNCHER)
        return false;
    return found.kind == OPEN_MPI_LAUNCHER || found.kind == MPICH_LAUNCHER || getenv("PMIX_RANK") ||
           getenv("PMI_RANK");
}

bool ks_tasks_check(int world_size, ks_error *err)
{
    launch found = read_launch();
    /* `srun -n 4 --pty bash` gives a shell to its first task alone. */
    bool is_in_shell = found.kind == SRUN && getenv("SLURM_PTY_PORT") && !number_in("SLURM_PROCID");
    if (world_size > 1 || found.count <= 1 || is_in_shell)
        return true;
    if (found.kind == SRUN)
        return ks_fail(err, KS_BAD_INPUT,
                       "srun started %ld tasks, but MPI sees only one; use srun --mpi=pmix",
                       found.count);
    return ks_fail(err, KS_BAD_INPUT,
                   "another MPI's launcher started %ld tasks, which cannot find each other: this "
                   "ksweep was built for " OUR_MPI ". Use " OUR_MPI "'s mpirun (load its module), "
                   "or srun --mpi=pmix, or give each task a --shard of its own",
                   found.count);
}
