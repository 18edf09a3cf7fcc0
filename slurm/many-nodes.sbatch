#!/bin/bash
# A sweep on the GPUs of several nodes, with a rank for each GPU. Submit it again to resume.
# Usage: sbatch [--nodes=N] slurm/many-nodes.sbatch JOB [OPTIONS OF ksweep run]
#SBATCH --job-name=ksweep
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-task=1
#SBATCH --cpus-per-task=8
#SBATCH --mem-per-cpu=2G
#SBATCH --time=4:00:00
#SBATCH --signal=USR1@120

# From Slurm 22.05 on, srun does not take --cpus-per-task from the job, and would give one core.
srun --mpi=pmix --cpus-per-task="$SLURM_CPUS_PER_TASK" "${KSWEEP:-ksweep}" run --device cuda "$@"
