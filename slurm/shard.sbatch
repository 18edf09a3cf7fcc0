#!/bin/bash
# One task of the job array that array.sh submits: a shard of the sweep, on one GPU.
# Usage: sbatch --array=INDICES slurm/shard.sbatch SHARDS PREFIX JOB [OPTIONS OF ksweep run]
#SBATCH --job-name=ksweep-shard
#SBATCH --ntasks=1
#SBATCH --gpus-per-task=1
#SBATCH --cpus-per-task=8
#SBATCH --mem-per-cpu=2G
#SBATCH --time=4:00:00
#SBATCH --signal=USR1@120

shards=$1
prefix=$2
shift 2

# From Slurm 22.05 on, srun does not take --cpus-per-task from the job, and would give one core.
srun --mpi=pmix --cpus-per-task="$SLURM_CPUS_PER_TASK" "${KSWEEP:-ksweep}" run --device cuda \
    --shard "$SLURM_ARRAY_TASK_ID/$shards" -o "$prefix.shard-$SLURM_ARRAY_TASK_ID-of-$shards.h5" "$@"
