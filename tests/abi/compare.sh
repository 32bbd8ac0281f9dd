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

# The structs behind the handles are private. --headers-dir would miss those in a file named like a public one.
headers=$here/../../include/mopla
handles=$(grep -ohP 'typedef struct \K(\w+)(?= \1;)' "$headers"/*.h | paste -sd '|')
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
printf '%s\n' '[suppress_type]' 'type_kind = struct' "name_regexp = ^($handles)\$" 'drop = yes' >"$work/private"

describe() {
    abidw --headers-dir "$headers" --drop-private-types --suppressions "$work/private" --exported-interfaces-only \
        --no-show-locs --no-corpus-path --no-comp-dir-path --short-locs --no-elf-needed --no-parameter-names --type-id-style hash "$1"
}

if [[ ${2:-} == --record ]]; then
    describe "$1" >"$recorded"
    exit
fi
built=$work/built
describe "$1" >"$built"
grep -q "class-decl name='mopla_context_options'" "$built" || { echo "$1 has no debugging information" && exit 1; }
abidiff --no-added-syms --no-default-suppression "$recorded" "$built"
