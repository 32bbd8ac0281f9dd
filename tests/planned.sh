#!/usr/bin/env bash
# planned.sh PROGRAM DEVICE PLAN: the example in each of its modes.
set -euo pipefail
program=$1 device=$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

has() { grep -qE -- "$2" "$1" || { echo "$1 does not have '$2':" && cat "$1" && exit 1; }; }

for mode in open "$3" closed; do
    "$program" "$mode" 24 "$device" >out
    has out "0.25 of FP64's memory"
    has out 'is below 0.1%'
    [[ $device == cpu ]] || has out "0.25 of FP64's transfers"
done
# The device goes above what the host put in, and the range holds both.
has out 'heat was 2[0-9.]+ to 100.0 on the host, and 2[0-9.]+ to 102.5 on the device'
has out 'range: \[.*, 112.7[0-9]*\]'
mv out recorded.yaml
"$program" recorded.yaml 24 "$device" >out
[[ $(tail -n 1 out) == $(tail -n 1 recorded.yaml) ]]

printf 'version: 1\nbuffers:\n  heat: {range: [0, 101]}\n' >tight.yaml
if "$program" tight.yaml 24 "$device" 2>err; then exit 1; fi
has err "line 3: buffer 'heat': the $([[ $device == cpu ]] && echo host || echo GPU) put 102.4[0-9]* in it"

"$program" tune 8 "$device" >out
has out 'is below 0.1%'
echo "the example works in every mode"
