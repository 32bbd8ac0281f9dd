#!/usr/bin/env bash
# ./run [tests] [sanitizer] [benchmarks] [--out FOLDER] [BENCHMARK_FLAGS]
#
# Checks and times Mopla on this node's first GPU: all three parts, or those named. Leaves results.json, table.txt
# and the logs in FOLDER (mopla-results). Flags such as --benchmark_filter=cg or --benchmark_repetitions=3 go to the
# benchmarks. NEEDS.txt says what the node must have; CUDA_HOME names a toolkit in an unusual place.
set -uo pipefail
bundle=$(dirname "$(readlink -f "$0")")
parts=() flags=() out=mopla-results
while (($#)); do
    case $1 in
    tests | sanitizer | benchmarks) parts+=("$1") ;;
    --out) out=${2:?--out needs a folder} && shift ;;
    --tiny) flags=(--tiny "${flags[@]}") ;;
    --benchmark_*) flags+=("$1") ;;
    *)
        sed -n '2,6s/^# \?//p' "$0"
        [[ $1 == --help ]] && exit 0 || exit 2
        ;;
    esac
    shift
done
((${#parts[@]})) || parts=(tests sanitizer benchmarks)
mkdir -p "$out" && cd "$out" || exit 3

toolkit=${CUDA_HOME:-${CUDA_PATH:-/usr/local/cuda}}
libraries=$bundle/lib:${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$toolkit/lib64:$toolkit/lib
# One process for a suite starts CUDA once.
export MOPLA_TEST_DATA=${MOPLA_TEST_DATA:-$bundle/data} MOPLA_STORED_FILES=$bundle/stored CK_FORK=no
rows=() failed=0

# step NAME SECONDS COMMAND...
step() {
    local start=$SECONDS verdict
    # In a process group of its own, as the test runner passes a signal on to its whole group.
    timeout "$2" env LD_LIBRARY_PATH="$libraries" "${@:3}" >"$1.log" 2>&1 &
    trap 'kill $! && exit 130' INT TERM
    wait $!
    case $? in
    0) verdict=passed ;;
    77) verdict=skipped ;;
    124) verdict="timed out" failed=1 ;;
    *) verdict=failed failed=1 ;;
    esac
    rows+=("\"$1\": {\"verdict\": \"$verdict\", \"seconds\": $((SECONDS - start))}")
    printf '%-24s %-9s %4d s\n' "$1" "$verdict" $((SECONDS - start)) | tee -a table.txt
    grep -h '^skipped' "$1.log" | tee -a table.txt
    [[ $verdict == passed || $verdict == skipped ]] || tail -n 5 "$1.log"
}

tests() {
    step example 30 "$bundle/bin/cuda_solve"
    step example-planned 30 "$bundle/bin/planned" closed 512 cuda
    for suite in gpu kernels dense host command data convergence; do
        step "$suite" 120 "$bundle/bin/mopla_tests" "$suite" cuda
    done
}

# Failures that the tests provoke are not the sanitizer's to report.
sanitizer() {
    local program tool file
    program=$(PATH=$PATH:$toolkit/bin command -v compute-sanitizer) || {
        step sanitizer 5 sh -c 'echo "skipped: compute-sanitizer is not installed"; exit 77'
        return
    }
    local options=(--error-exitcode 1 --report-api-errors no)
    for tool in memcheck racecheck initcheck synccheck; do
        step "$tool-gpu" 90 "$program" --tool "$tool" "${options[@]}" "$bundle/bin/mopla_tests" gpu cuda
    done
    for file in blas product jacobi resident sweep runs; do
        step "memcheck-$file" 90 env CK_RUN_CASE="$file" "$program" "${options[@]}" "$bundle/bin/mopla_tests" kernels cuda
    done
    step memcheck-cholesky 90 env CK_RUN_CASE=cholesky "$program" "${options[@]}" "$bundle/bin/mopla_tests" dense cuda
}

benchmarks() {
    step planned 120 "$bundle/bin/planned" open 8192 cuda
    grep '^#' planned.log | tee -a table.txt
    step benchmarks 3600 "$bundle/bin/mopla_gpu_benchmarks" "${flags[@]}" --benchmark_out=benchmarks.json
    grep -E ' ms  |^(gpu|driver|sizes): ' benchmarks.log | tee -a table.txt
}

rm -f benchmarks.json results.json
cat "$bundle/NEEDS.txt" >table.txt
step device 60 "$bundle/bin/mopla" solve --problem poisson:4 --device cuda
if ((failed)); then
    cat "$bundle/NEEDS.txt"
else
    for part in "${parts[@]}"; do
        case $part in
        tests) tests ;;
        sanitizer) sanitizer ;;
        benchmarks) benchmarks ;;
        esac
    done
fi

{
    printf '{"build": "%s",\n"checks": {%s},\n' "$(head -n 1 "$bundle/NEEDS.txt")" "$(IFS=, && echo "${rows[*]}")"
    printf '"node": %s,\n' "$(LD_LIBRARY_PATH=$libraries "$bundle/bin/mopla" info --json || echo null)"
    # Benchmarks that were cut short leave their JSON unclosed.
    printf '"benchmarks": %s}\n' "$([[ -s benchmarks.json && $(tail -n 1 benchmarks.json) == '}' ]] && cat benchmarks.json || echo null)"
} >results.json
grep -q '^"benchmarks": null' results.json || rm benchmarks.json
echo "The results are in $out"
exit $failed
