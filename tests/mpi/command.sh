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
sed '1a %%AMGX rhs' A.mtx | cat - b.txt >system.mtx
for command in solve lsqr; do
    alike $command system.mtx
    once out 'b = the right-hand side in that file'
done
sed '90s/$/x/' system.mtx >broken.mtx
on 3 2 solve broken.mtx
once err '^mopla[a-z-]*: broken.mtx, line 90: '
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

# A mesher's order: node k of elasticity:8 becomes node 277 k mod 648. The ranks partition it.
"$bin/mopla" generate elasticity:8 --quiet | awk 'function at(i) {return int(--i / 3) * 277 % 648 * 3 + i % 3 + 1}
    !/^%/ && ++line > 1 {i = at($1); j = at($2); $1 = i > j ? i : j; $2 = i > j ? j : i} 1' >mesh.mtx
awk 'BEGIN {for (k = 0; k < 648; k++) point[k * 277 % 648] = k % 9 " " int(k / 9) % 9 " " int(k / 81)
    for (k = 0; k < 648; k++) print point[k]}' >points.txt
awk '{print 1, 0, 0, 0, $3, 0 - $2; print 0, 1, 0, 0 - $3, 0, $1; print 0, 0, 1, $2, 0 - $1, 0}' points.txt >motions.txt
awk 'BEGIN {for (i = 1; i <= 1944; i++) print sin(i) / 100, cos(i * i) / 100}' >loads.txt
iterations() { awk '/^converged after/ {print $3}' "$1"; }
for hint in '--coords points.txt' '--near-null motions.txt --block-size 3'; do
    read -ra flags <<<"solve mesh.mtx --rhs loads.txt --precond amg $hint"
    "$bin/mopla" "${flags[@]}" >alone
    alike "${flags[@]}"
    once out ', partitioned'
    (($(iterations out) * 5 <= $(iterations alone) * 6)) || { cat alone out && exit 1; }
done
on 2 0 solve mesh.mtx --rhs loads.txt --x0 alone.txt --rtol 1e-9 --json
once out '"partitioned": true'
once out '^  "iterations": 0'
on 2 0 solve mesh.mtx --reorder off --json
once out '"partitioned": false'
awk '$1 == 1000 && $2 == 1000 {$3 = 0} 1' mesh.mtx >broken.mtx
on 2 1 solve broken.mtx --precond jacobi
once err 'row 1000 is zero'

# A shuffled ring of springs with unequal scales, whose null vector is 1 / scale.
awk 'function at(k) {return k % 600 * 277 % 600 + 1} function scale(i) {return 1 + i % 3}
    BEGIN {print "%%MatrixMarket matrix coordinate real general\n600 600 1800"
    for (k = 0; k < 600; k++) {i = at(k); j = at(k + 1); v = -scale(i) * scale(j)
        print i, i, 2 * scale(i) ^ 2; print i, j, v; print j, i, v
        printf "%.17g\n", 1 / scale(k + 1) >"null.txt"; print sin(k) / 100 >"b.txt"}}' >ring.mtx
alike solve ring.mtx --rhs b.txt --null-space null.txt
once out ', partitioned'
once out 'null space +1 vector, given'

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
