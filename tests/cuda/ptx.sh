#!/usr/bin/env bash
# ptx.sh NVCC FOLDER: arithmetic is FP64. Packing rounds in integers, so no kernel has reason to compute in a
# narrower type or to convert to one.
set -euo pipefail
nvcc=$1 folder=$2

# Any instruction on a narrow floating type, but moves, the conversions that widen, and the two comparisons of
# a double's upper word with which FP64 pow tests its range.
narrow_instructions() {
    grep -HE '\.(b?f16|b?f16x2|tf32|f32)\b' "$@" |
        grep -vE '(\.reg|\bld\.|\bst\.|\bmov\.|\bselp\.|\babs\.|\bsetp\..*0f408(6232B|74800)|\bcvt\.f64\.f32|\bcvt\.f32\.f16)' || true
}

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
echo '__global__ void planted(double *x) { float sum = 0; sum += x[1]; *x = sum; }' >"$work/planted.cu"
"$nvcc" -Wno-deprecated-gpu-targets -ptx "$work/planted.cu" -o "$work/planted.ptx"
[[ $(narrow_instructions "$work/planted.ptx") ]] || { echo "a planted float accumulator was missed" && exit 1; }

grep -q 'fma\.rn\.f64' "$folder"/*.ptx
found=$(narrow_instructions "$folder"/*.ptx)
[[ -z $found ]] || { echo "$found" && exit 1; }
! grep -h '\.entry' "$folder"/*.ptx | grep -vE '_Z[0-9]+mopla_' || { echo "these kernels' names must start with mopla_" && exit 1; }
echo "no narrow arithmetic in $(cat "$folder"/*.ptx | grep -c '\.entry') kernels"
