#!/usr/bin/env bash
# api.sh SOURCE: rules that the public headers must keep.
set -euo pipefail
cd "$1"

# A struct grows by its size, so a new member must not fit within the old one.
headers=(include/mopla/{codec,mopla}.h)
mpi=$(pkg-config --variable=includedir mpich) && headers+=(-isystem "$mpi" include/mopla/mpi.h)
padding=$(LC_ALL=C cc -Iinclude -Wpadded -fsyntax-only -x c "${headers[@]}" 2>&1)
if grep -A1 -E 'padding (struct size|size of)' <<<"$padding"; then exit 1; fi

# These index arrays, and are in no signature or member, so abidiff does not see them.
cc -Iinclude -fsyntax-only -x c - <<'END'
#include <mopla/geo.h>
_Static_assert(MOPLA_PARAMETER_VARIANCE == 0 && MOPLA_PARAMETER_RANGE == 1, "");
_Static_assert(MOPLA_PARAMETER_SMOOTHNESS == 2 && MOPLA_PARAMETER_NUGGET == 3, "");
_Static_assert(MOPLA_PARAMETER_RATIO == 4 && MOPLA_PARAMETER_ANGLE == 5 && MOPLA_PARAMETER_TIME_RANGE == 6, "");
END

# Each call that can fail is in a sweep that fails every allocation, unless it takes no memory.
sweeps=(tests/support/job.c tests/{core,dense,solvers/geostat}/faults.c tests/accessor/plan/tune.c tests/solvers/{precond/multigrid,krylov/ladder}.c tests/mpi/failures.c)
exempt='format_parse|describe_level|describe_attempt|gpu_describe|context_agree|mpi_describe|mpi_context_create_fortran'
calls=$(cat include/mopla/*.h | tr '\n' ' ' | grep -oP 'MOPLA_API mopla_status +\Kmopla_\w+' | grep -vE "_($exempt)$")
for call in $calls; do
    grep -q "$call(" "${sweeps[@]}" || { echo "no sweep of allocations calls $call" && exit 1; }
done
echo "the sweeps reach $(wc -w <<<"$calls") calls"
