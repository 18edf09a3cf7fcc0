#!/bin/bash
# Submits a sweep as a job array of shards, and a job that merges them once all have finished.
# Run it again to resume: a finished shard ends at once.
set -euo pipefail

if (($# < 3)) || [[ ! $1 =~ ^[1-9][0-9]*$ ]]; then
    echo "Usage: $0 SHARDS OUT.h5 JOB [OPTIONS OF ksweep run]" >&2
    exit 2
fi
shards=$1
out=$2
shift 2
here=$(dirname "${BASH_SOURCE[0]}")

merge=("${KSWEEP:-ksweep}" merge -o "$out")
for ((i = 0; i < shards; i++)); do
    merge+=("${out%.h5}.shard-$i-of-$shards.h5")
done

array=$(sbatch --parsable --array="0-$((shards - 1))" "$here/shard.sbatch" "$shards" "${out%.h5}" "$@")
merger=$(printf '#!/bin/bash\n%s\n' "${merge[*]@Q}" |
    sbatch --parsable --job-name=ksweep-merge --time=30 --mem=8G \
        --dependency="afterok:${array%%;*}" --kill-on-invalid-dep=yes)
echo "Submitted job array $array, and job $merger to merge it into $out"
