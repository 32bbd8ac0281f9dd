#!/usr/bin/env bash
# occupancy.sh NVCC FOLDER: by ptxas -v, no kernel spills, and each leaves room for half of a multiprocessor's 2,048 threads
# or has a reason here. With 65,536 registers that is 64 a thread. With a V100's 96 KiB it is 24 KiB of shared memory a block.
set -euo pipefail
ptxas=$(dirname "$(readlink -f "$1")")/ptxas folder=$2

declare -A reasons=(
    ['IL12mopla_format0E']="Formats that automatic storage never picks share one kernel, which asks the view at run time."
    ['mopla_(invert|pack|extract_tiles)_kernel']="It runs once, in a set-up."
    ['mopla_rows_kernel']="It runs only at a solve's checks. On a V100 its compensated sums take 72 registers."
    ['mopla_plain_kernel']="On a V100 its eight loads in flight take 93 registers a thread. With fewer it would spill."
    ['mopla_tiled_kernel']="A tile's x takes 32 KB of shared memory. Its blocks have 512 threads, so two of them still reach a half."
    ['mopla_substitute_kernel']="A tile's x takes 32 KB of shared memory. A level has fewer rows than a block has threads, so more threads would idle."
    ['_columns_kernel.*columns_job']="A thread keeps eight sums, and has eight loads of x in flight."
    ['fused_tiles']="It serves the transpose of a reordered matrix, and is bound by its atomic additions."
    ['wide_multiply.*Lb1E']="Three rows share each load of x. Its 24 warps keep 36 KB of values in flight, twice what an H100 needs."
    ['move_rows']="It holds a column's moved rows in shared memory. It runs beside the products, on a small part of the bytes."
    ['mopla_sites_kernel']="On a V100 it takes 66 registers. Its workspace holds a launch to 8,192 threads, fewer than even those allow."
    ['relax_kernel']="It reads a varying number of planes, with five or more loads in flight in each of 24 warps."
)

# The name, the architecture, and the bytes of stack, registers and bytes of shared memory of each kernel.
usage() {
    set -o pipefail
    "$ptxas" -v --fmad=false -arch="$(grep -om1 'sm_[0-9]*' "$1")" -o /dev/null "$1" 2>&1 | awk -F "'" '
        function number(words) { return match($0, "[0-9]+ " words) ? substr($0, RSTART, RLENGTH) + 0 : 0 }
        /Compiling entry/ { name = $2; architecture = $4; stack = 0 }
        /stack frame/ { stack += number("bytes stack") + number("bytes spill stores") }
        /Used [0-9]+ registers/ { print name, architecture, stack, number("registers"), number("bytes smem") }' ||
        echo "$1 failed 1 0 0"
}
export -f usage
export ptxas

count=0 excused=0 failed=0
# shellcheck disable=SC2016 # the inner shell expands its own argument
while read -r name architecture stack registers shared; do
    count=$((count + 1))
    ((stack == 0)) || { echo "$name spills, or cannot be assembled: $architecture" && failed=1; }
    ((registers > 64 || shared > 24576)) || continue
    for pattern in "${!reasons[@]}"; do
        [[ ! $name =~ $pattern ]] || { excused=$((excused + 1)) && continue 2; }
    done
    echo "$name has $registers registers and $shared bytes of shared memory on $architecture" && failed=1
done < <(printf '%s\0' "$folder"/*.ptx | xargs -0 -n 1 -P "$(nproc)" bash -c 'usage "$1"' -)
echo "$count kernels: $((count - excused)) reach an occupancy of a half, and $excused have a reason"
((count > 0 && !failed))
