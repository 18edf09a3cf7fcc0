#!/bin/bash
# One sweep in which nodes without GPUs compile for a GPU node. Submit it again to resume.
# Usage: sbatch slurm/heterogeneous.sbatch JOB [OPTIONS OF ksweep run]
# Give each part its own --partition, if your cluster has one for GPUs.
#SBATCH --job-name=ksweep
#SBATCH --time=4:00:00
#SBATCH --signal=USR1@120
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-task=1
#SBATCH --cpus-per-task=8
#SBATCH --mem-per-cpu=2G
#SBATCH hetjob
#SBATCH --time=4:00:00
#SBATCH --signal=USR1@120
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=32
#SBATCH --mem-per-cpu=2G

sweep=("${KSWEEP:-ksweep}" run --device cuda "$@")
srun --mpi=pmix --cpus-per-task="$SLURM_CPUS_PER_TASK_HET_GROUP_0" "${sweep[@]}" : \
    --mpi=pmix --cpus-per-task="$SLURM_CPUS_PER_TASK_HET_GROUP_1" "${sweep[@]}"
