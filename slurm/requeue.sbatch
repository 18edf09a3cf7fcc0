#!/bin/bash
# A sweep that stops before each time limit, and puts itself back in the queue until it is done.
# Usage: sbatch slurm/requeue.sbatch JOB [OPTIONS OF ksweep run]
#SBATCH --job-name=ksweep
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-task=1
#SBATCH --cpus-per-task=8
#SBATCH --mem-per-cpu=2G
#SBATCH --time=1:00:00
#SBATCH --signal=USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append

# How many restarts each exit status may follow: 3 is a clean stop, and 137 a rank that was killed.
max_restarts=([3]=200 [137]=10)

for word in "$@"; do
    if [[ $word == --overwrite ]]; then
        echo "--overwrite would discard the rows at every restart; remove the old file instead" >&2
        exit 2
    fi
done

# From Slurm 22.05 on, srun does not take --cpus-per-task from the job, and would give one core.
srun --mpi=pmix --cpus-per-task="$SLURM_CPUS_PER_TASK" "${KSWEEP:-ksweep}" run --device cuda "$@"
status=$?

# scancel ends this shell too, so a cancelled job never gets here.
if ((${SLURM_RESTART_COUNT:-0} < ${max_restarts[status]:-0})); then
    scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
