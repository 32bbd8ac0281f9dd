#!/usr/bin/env bash
# command.sh BIN LAUNCHER...: mopla-mpi, where the launcher's last word is the flag for the number of ranks.
set -euo pipefail
bin=$1 launch=("${@:2}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# on RANKS EXIT_STATUS ARGUMENT...: leaves the files out and err.
on() {
    local status=0
    "${launch[@]}" "$1" "$bin/mopla-mpi" "${@:3}" >out 2>err </dev/null || status=$?
    ((status == $2)) || { echo "'${*:3}' ended with $status" && cat err && exit 1; }
}

once() {
    [[ $(grep -cE -- "$2" "$1") == 1 ]] || { echo "$1 does not have '$2' once:" && cat "$1" && exit 1; }
}

printf '%s\n' title title results.txt 8 1 70 1 8 1 4 '2 1 3 3' '2 2 1 2' 16.0 1 2 1 4 1 2 1 1 1 1 1 1 2 64 0 0 1 8 >HPL.dat
on 4 0 linpack --arithmetic mixed
cmp out results.txt
for grid in '2 +2' '1 +2' '3 +1'; do once out "^WC.* 70 +8 +$grid "; done
once out ' 3 tests completed and passed'
once err '3 x 2 grid needs mopla-mpi on 6 ranks'
on 2 0 linpack --size 40 --grid 2x1 --json
once out '"messages_sent": [1-9]'

model=(--variance 1 --range 0.2 --tile-size 16 --accuracy 0)
"$bin/mopla" geo simulate --sites 100 "${model[@]}" --out field.csv --quiet
"$bin/mopla" geo predict field.csv --sites 9 "${model[@]}" --out alone.csv --quiet
on 3 0 geo predict field.csv --sites 9 "${model[@]}" --out together.csv
once out 'ranks +3 x 1, which sent'
paste -d, alone.csv together.csv | awk -F, 'NR > 1 {e += ($3 - $7) ^ 2 + ($4 - $8) ^ 2} END {exit !(NR == 10 && NF == 8 && e < 1e-20)}'

printf '%s\n' lon,lat,v 10,0,1 70,0,2 70,0,2 -30,5,1.5 >degrees.csv
on 2 0 geo fit degrees.csv --smoothness 0.5 --json
once out '"lonlat": true'
once err 'line 4 repeats 3'
on 2 2 geo loglik degrees.csv "${model[@]}"
once err 'or --planar'

on 2 2 geo loglik - "${model[@]}"
once err 'reaches only one rank'
on 2 2 linpack --size 9 --grid 2x2
once err 'does not suit the 2 rank'
on 2 3 linpack --size 2000000000
once err 'needs about'
on 2 2 info
once err 'runs on one rank'

# alike ARGUMENT...: on three ranks, --out has the numbers that it has on one process.
alike() {
    "$bin/mopla" "$@" --out alone.txt --quiet
    on 3 0 "$@" --out together.txt
    once out 'ranks +1 x 3, which sent'
    paste -d, alone.txt together.txt |
        awk -F, 'NR > 2 {e += ($(NF / 2) - $NF) ^ 2} END {exit !(NR > 9 && NF % 2 == 0 && e < 1e-12)}'
}
"$bin/mopla" generate diffusion:2 --out A.mtx --quiet
seq 18 >b.txt
for method in cg lu cholesky; do alike solve A.mtx --rhs b.txt --method $method; done
alike lsqr A.mtx --rhs b.txt --damp 0.1
alike pagerank A.mtx --personalize b.txt
on 2 1 lsqr --problem gaia:4 --damp 20 --max-iter 3 --checkpoint state --checkpoint-every 0
on 3 0 lsqr --problem gaia:4 --damp 20 --checkpoint state --exact-errors 1 --errors-out errors.mtx --json
once out '"resumed_at": 3'
on 2 0 tune solve A.mtx --repeats 1 --max-error 1e-8 --out plan.yaml
once out '<- chosen'
on 3 0 solve A.mtx --plan plan.yaml
printf 'version: 1\nbuffers: {matrix: fp32, ranks: fp16}\n' >plan.yaml
on 2 0 solve A.mtx --plan plan.yaml
once out 'reads .* as fp32'
once err "nothing used .*'ranks'"
on 2 3 solve A.mtx --out absent/x.mtx
once err 'cannot write absent'
on 2 2 solve --problem gaia:1
once err '209 x 24'

# A file that only the first rank's node has.
mkdir elsewhere
# shellcheck disable=SC2016
printf '#!/bin/sh\n[ "${PMI_RANK:-$OMPI_COMM_WORLD_RANK}" = 0 ] || cd elsewhere\nexec "%s" "$@"\n' "$bin/mopla-mpi" >mopla-mpi
chmod +x mopla-mpi
bin=$work on 2 2 geo loglik field.csv "${model[@]}"
once err 'on rank 1, .*field.csv'
bin=$work on 2 0 linpack
once out '^WC.* 1 +2 '
on 1 2 linpack --size 9 : "${launch[-1]}" 1 "$bin/mopla-mpi" linpack --bogus
once err "on rank 1, unknown flag '--bogus'"
echo "mopla-mpi works"
