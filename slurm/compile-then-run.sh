#!/bin/bash
# Submits two jobs: one compiles on CPU nodes, and then one measures on a GPU, from the cache.
# Both must see the same cache: ~/.cache/ksweep, or --cache DIR. Run it again to resume.
set -euo pipefail

if (($# < 2)) || [[ $1 != sm_* ]]; then
    echo "Usage: $0 sm_NN JOB [OPTIONS THAT ksweep compile AND ksweep run SHARE]" >&2
    exit 2
fi
arch=$1
shift
here=$(dirname "${BASH_SOURCE[0]}")

compile=$(sbatch --parsable "$here/compile.sbatch" --arch "$arch" "$@")
run=$(sbatch --parsable --dependency="afterok:${compile%%;*}" --kill-on-invalid-dep=yes \
    --ntasks-per-node=1 --cpus-per-task=2 --mem-per-cpu=4G "$here/one-node.sbatch" \
    --arch "$arch" "$@")
echo "Submitted job $compile to compile, and job $run to measure"
