#!/usr/bin/env bash
# compare.sh LIBRARY [--record]: the library's ABI against the recorded one. New functions and enumerators pass.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
name=$(basename "$1")
recorded=$here/${name%%.*}.abi

skip() { echo "skipped: $1" && exit 77; }
command -v abidiff >/dev/null || skip "abigail-tools is not installed"
[[ $(uname -m) == x86_64 ]] || skip "the ABI is recorded for x86-64"
[[ $name != *mpi* || $(ldd "$1") == *libmpich* ]] || skip "the ABI is recorded for MPICH"

describe() {
    abidw --headers-dir "$here/../../include/mopla" --drop-private-types --exported-interfaces-only --no-show-locs \
        --no-corpus-path --no-comp-dir-path --short-locs --no-elf-needed --no-parameter-names --type-id-style hash "$1"
}

if [[ ${2:-} == --record ]]; then
    describe "$1" >"$recorded"
    exit
fi
built=$(mktemp)
trap 'rm "$built"' EXIT
describe "$1" >"$built"
grep -q "class-decl name='mopla_context_options'" "$built" || { echo "$1 has no debugging information" && exit 1; }
abidiff --no-added-syms --no-default-suppression "$recorded" "$built"
