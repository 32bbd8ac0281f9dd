#!/usr/bin/env bash
# ./run [tests] [sanitizer] [benchmarks] [--seconds N] [--out FOLDER] [BENCHMARK_FLAGS]
#
# Checks and times Mopla on this node's first GPU, the most telling steps first. It ends within N seconds: 480, or
# 3600 if parts are named. After each step it updates table.txt, results.json and three logs in FOLDER (mopla-results).
# Flags such as --benchmark_filter=cg or --benchmark_repetitions=3 go to the benchmarks. NEEDS.txt says what the
# node must have; CUDA_HOME names a toolkit in an unusual place, and PYTHON an interpreter with NVIDIA's wheels.
set -uo pipefail
bundle=$(dirname "$(readlink -f "$0")")
parts='' flags=() out=mopla-results budget=''
while (($#)); do
    case $1 in
    tests | sanitizer | benchmarks) parts+=" $1" ;;
    --out) out=${2:?--out needs a folder} && shift ;;
    --seconds) budget=${2:?--seconds needs a number} && shift ;;
    --tiny) flags=(--tiny "${flags[@]}") ;;
    --benchmark_filter*) flags+=("$1") parts+=' benchmarks' ;;
    --benchmark_*) flags+=("$1") ;;
    *)
        sed -n '2,7s/^# \?//p' "$0"
        [[ $1 == --help ]] && exit 0 || exit 2
        ;;
    esac
    shift
done
budget=${budget:-$([[ $parts ]] && echo 3600 || echo 480)} parts=${parts:-tests sanitizer benchmarks}
[[ $budget =~ ^[1-9][0-9]*$ ]] || { echo "--seconds needs a positive whole number" >&2 && exit 2; }
work=$(mktemp -d) && mkdir -p "$out" && out=$(readlink -f "$out") || exit 3
trap 'rm -rf "$work"' EXIT
tar -xJf "$bundle/programs.tar.xz" -C "$work" && cd "$work" || exit 3
bin=$work/bin

# A toolkit comes before the wheels, which PyTorch and others install.
toolkit=${CUDA_HOME:-${CUDA_PATH:-/usr/local/cuda}}
libraries=$work/lib:${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$toolkit/lib64:$toolkit/lib
while read -r folder; do
    for found in "$folder"/nvidia/*/lib; do [[ ! -d $found ]] || libraries+=:$found; done
done < <(timeout 5 "${PYTHON:-python3}" -c 'import sys; print(*sys.path, sep="\n")' 2>/dev/null)

# One process for a suite starts CUDA once. Each test logs a line, so that a hang shows where it was.
export MOPLA_TEST_DATA=${MOPLA_TEST_DATA:-$work/data} MOPLA_STORED_FILES=$work/stored CK_FORK=no CK_TAP_LOG_FILE_NAME=-
if [[ -e lib/libmopla_cuda_emulated.so ]]; then
    export MOPLA_CUDA_MODULE=$work/lib/libmopla_cuda_emulated.so MOPLA_TEST_SMALL=1
    [[ ${flags[0]:-} == --tiny ]] || flags=(--tiny "${flags[@]}")
fi
checks='' figures='' node=null failed=0

say() { tee -a "$out/table.txt"; }

write_results() {
    printf '{"build": "%s",\n"checks": {%s},\n"node": %s,\n"benchmarks": [%s]}\n' \
        "$(head -n 1 "$bundle/NEEDS.txt")" "${checks#,}" "$node" "${figures#,}" >"$out/results.json"
}

# step PART NAME SECONDS COMMAND...: the seconds are its limit in a run of 480, and grow with a longer one.
step() {
    [[ $parts == *$1* || $2 == device ]] || return 0
    local start=$SECONDS verdict='not run' limit=$(($3 * (budget > 480 ? budget : 480) / 480)) left=$((budget - SECONDS - 3))
    : >step.log
    if ((left > 0)); then
        # In a process group of its own, as the test runner passes a signal on to its whole group.
        timeout -k 2 $((limit < left ? limit : left)) env LD_LIBRARY_PATH="$libraries" "${@:4}" >step.log 2>&1 </dev/null &
        trap 'kill $! ; exit 130' INT TERM
        wait $!
        case $? in
        0) verdict=passed ;;
        77) verdict=skipped ;;
        124 | 137) if ((left < limit)); then verdict='cut short'; else verdict='timed out' failed=1; fi ;;
        *) verdict=failed failed=1 ;;
        esac
    fi
    checks+=",\"$2\": {\"verdict\": \"$verdict\", \"seconds\": $((SECONDS - start))}"
    { echo "== $2" && cat step.log; } >>"$out/$1.log"
    printf '%-28s %-9s %4d s\n' "$2" "$verdict" $((SECONDS - start)) | say
    grep -E '^(skipped|target):| ms  |^[0-9]+ passed' step.log | sed 's/^/    /' | say
    [[ $verdict != failed && $verdict != 'timed out' ]] || { grep -m 1 '^not ok' step.log; tail -n 4 step.log; } | sed 's/^/    /' | say
    # A benchmark that was cut short leaves its JSON unclosed.
    [[ -s step.json && $(tail -n 1 step.json) == '}' ]] && figures+=,$(<step.json)
    rm -f step.json
    write_results
}

suite() { step tests "$1" "$2" "$bin/mopla_tests" "$1" cuda; }

# benchmark NAME SECONDS [FILTER]. A filter of the user's replaces them all.
benchmark() {
    [[ ${flags[*]} == *--benchmark_filter* && $1 != benchmarks ]] ||
        step benchmarks "$1" "$2" "$bin/mopla_gpu_benchmarks" "${flags[@]}" ${3:+"--benchmark_filter=$3"} --benchmark_out=step.json
}

# sanitize TOOL SUITE [FILE]. It leaves out NVIDIA's kernels, and the failures that the tests provoke.
sanitizer=$(PATH=$PATH:$toolkit/bin command -v compute-sanitizer)
sanitize() {
    [[ -z $sanitizer ]] || step sanitizer "$1-${3:-$2}" 30 env MOPLA_TEST_SMALL=1 ${3:+"CK_RUN_CASE=$3"} "$sanitizer" --tool "$1" \
        --kernel-name kns=mopla_ --error-exitcode 1 --report-api-errors no "$bin/mopla_tests" "$2" cuda
}

rm -f "$out"/{table.txt,results.json,tests.log,sanitizer.log,benchmarks.log}
head -n 1 "$bundle/NEEDS.txt" | say
LD_LIBRARY_PATH=$libraries ldd -r lib/libmopla_cuda*.so bin/mopla_gpu_benchmarks 2>&1 |
    awk '/not found|undefined symbol: cu/ && count++ < 8 {print "missing: " $0}' | sort -u | say
node=$(LD_LIBRARY_PATH=$libraries timeout 10 "$bin/mopla" info --json 2>/dev/null) || node=null
step tests device 15 "$bin/mopla" solve --problem poisson:4 --device cuda
if ((failed)); then
    tail -n +2 "$bundle/NEEDS.txt" | say
    exit 1
fi

# The first verdict, the product and CG are within the first two minutes.
suite gpu 25
benchmark product-diffusion 30 '^(copy|product/diffusion)'
benchmark cg-diffusion 40 '^cg/diffusion.*random'

[[ $sanitizer ]] || step sanitizer sanitizer 5 sh -c 'echo "skipped: compute-sanitizer is not installed"; exit 77'
suite kernels 60
suite dense 60
sanitize memcheck gpu
benchmark sweep-product 30 '^sweep/product/diffusion'
benchmark cholesky-mixed 45 '^(gemm|cholesky/mixed/1e-4/it)'
benchmark lsqr 90 '^lsqr'
benchmark lu 45 '^lu'
sanitize racecheck gpu
benchmark elasticity 60 '^(product/elasticity|sweep/product/elasticity|cg/elasticity.*random)'
benchmark sweeps 45 '^sweep/(cg|lsqr|cholesky)'
step tests mpi 40 env HWLOC_PLUGINS_PATH=/nonexistent "$bin/mpiexec" -launcher fork -n 2 "$bin/mopla_tests_mpi" 2 1 cuda
step tests example 15 "$bin/cuda_solve"
step tests example-planned 15 "$bin/planned" closed 512 cuda
for name in host command data; do suite "$name" 45; done
sanitize synccheck gpu
sanitize initcheck kernels product # which calls no library of NVIDIA's, whose writes it would not see
for file in blas product jacobi resident fused_product runs; do sanitize memcheck kernels "$file"; done
for file in cholesky low_rank lu; do sanitize memcheck dense "$file"; done
benchmark unstructured 90 '^(sweep/product|product|cg)/unstructured'
benchmark cholesky 90 '^(cholesky/fp64|cholesky/mixed/1e-4/sqexp|streamed)'
benchmark other-solvers 90 '^(pagerank|transport|cg/(diffusion|elasticity).*ones)'
benchmark blocks-and-formats 60 '^(blocks|read)'
suite convergence 120
suite properties 60
[[ ${flags[*]} != *--benchmark_filter* ]] || benchmark benchmarks 480

if [[ $parts == *benchmarks* ]]; then
    LD_LIBRARY_PATH=$libraries timeout 2 "$bin/mopla_gpu_benchmarks" --targets | while read -r target; do
        grep -qF "$target" "$out/table.txt" || echo "$target: unmeasured" | say
    done
fi
echo "The results are in $out"
exit $failed
