#!/usr/bin/env bash
# targets.sh PROGRAM: the GPU benchmarks run at their tiny sizes, and each target is reached by one of them.
set -euo pipefail
report=$("$1" --tiny)
"$1" --targets | while read -r target; do
    grep -qF "$target: " <<<"$report" || { echo "no benchmark measures the $target" && exit 1; }
done
