#!/bin/bash
# Fills the compile cache on nodes without GPUs, with one rank for each node.
# Usage: sbatch slurm/compile.sbatch JOB --arch sm_NN [OPTIONS OF ksweep compile]
#SBATCH --job-name=ksweep-compile
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=32
#SBATCH --mem-per-cpu=2G
#SBATCH --time=4:00:00
#SBATCH --signal=USR1@120

# From Slurm 22.05 on, srun does not take --cpus-per-task from the job, and would give one core.
srun --mpi=pmix --cpus-per-task="$SLURM_CPUS_PER_TASK" \
    "${KSWEEP:-ksweep}" compile --device cuda "$@"
