#!/usr/bin/env bash
# replay.sh PROGRAM: each parser's seeds, which include what the fuzzers have found.
set -euo pipefail
cd "$(dirname "$0")/seeds"
for parser in *; do
    messages=$(MOPLA_FUZZ=$parser "$1" "$parser"/* 2>&1) || { echo "$parser: $(tail -n 40 <<<"$messages")" && exit 1; }
done
