#!/usr/bin/env bash
# Installs the build, moves the installed tree, and builds the examples against it outside the checkout.
set -euo pipefail
source_dir=$1 build_dir=$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

cmake --install "$build_dir" --prefix "$work/first" >/dev/null
mv first prefix
cp -r "$source_dir/examples" .
library=$(find "$work/prefix" -name libmopla.so)
libdir=$(dirname "$library")

expect() {
    local output
    output=$("${@:2}")
    [[ $output == *"$1"* ]] || { echo "'${*:2}' printed '$output', without '$1'" >&2 && exit 1; }
}

cached() { sed -n "s/^$1:[A-Z]*=//p" "$build_dir/CMakeCache.txt"; }
cmake -S examples -B build -G Ninja --no-warn-unused-cli -DCMAKE_PREFIX_PATH="$work/prefix" -DMPI_C_COMPILER="$(cached MPI_C_COMPILER)" >/dev/null
cmake --build build >/dev/null
expect 'x = (1, 2, 3, 4)' build/csr_solve
expect 'u(0.5) = 0.250000' build/matrix_free
expect 'parallax is 6.003 +- 0.021' build/astrometry
expect 't = 65.535: the centre is at 0.5811' build/heat 100
build/dense_solve | grep -qE 'e-1[67] in'
expect 'x = (1, 2, 3);' build/lu_solve
expect 'blog   0.1399  0.3343' build/pagerank
expect 'four sweeps: 0.135830' build/transport
expect 'is below 0.1%' build/planned examples/planned.yaml 16
if [[ $(cached CMAKE_Fortran_COMPILER) == /* ]]; then
    expect 'sags by 0.125000' build/springs
    expect 'y = 1.000 2.000' build/springs
    expect ' 0.0737 in the middle, at rest' build/membrane
    [[ $(build/membrane | grep -c -- '-0.3198 in the middle') == 3 ]]
fi
expect '4  smoothness' build/accuracy_study 16 2

declared() { cat "$@" | tr '\n' ' ' | grep -oP 'MOPLA_API (?!extern)[\w *]+?\Kmopla_\w+(?=\()' | sort; }
exported() { nm --dynamic --defined-only --format=just-symbols "$1" | sort; }

if [[ -e $libdir/libmopla_mpi.so ]]; then
    launch=(env HWLOC_PLUGINS_PATH=/nonexistent "$(cached MPIEXEC_EXECUTABLE)" -n 2)
    expect '600.000000000 on a 1 x 2 grid' "${launch[@]}" build/mpi_solve
    expect PASSED "${launch[@]}" prefix/bin/mopla-mpi linpack --size 50
    diff <(declared prefix/include/mopla/mpi.h) <(exported "$libdir/libmopla_mpi.so")
    rm prefix/include/mopla/mpi.h "$libdir"/libmopla_mpi.so*
fi

read -ra flags <<<"$CFLAGS $(PKG_CONFIG_PATH=$libdir/pkgconfig pkg-config --cflags --libs mopla)"
"$CC" -std=c11 examples/csr_solve.c "${flags[@]}" -Wl,-rpath,"$libdir" -o by_pkg_config
expect 'x = (1, 2, 3, 4)' ./by_pkg_config
"${CXX:-c++}" -x c++ examples/csr_solve.c "${flags[@]}" -Wl,-rpath,"$libdir" -o from_cxx
expect 'x = (1, 2, 3, 4)' ./from_cxx
[[ -e $(PKG_CONFIG_PATH=$libdir/pkgconfig pkg-config --variable=bindingsdir mopla)/petsc/mopla_petsc.c ]]
for header in prefix/include/mopla/*.h; do
    "$CC" -std=c11 -Wall -Wextra -Wpedantic -Werror -Iprefix/include -fsyntax-only -x c - <<<"#include \"$header\""
done

expect converged prefix/bin/mopla solve --problem poisson:5
expect 'soname: [libmopla.so.0]' env LC_ALL=C readelf --dynamic "$library"

# MPI is libmopla_mpi's alone. CUDA is the module's, and that is found beside the library, wherever the tree has been moved.
if ldd "$library" prefix/bin/mopla | grep -E 'libcu|libnv|libmpi|libgsl|libigraph'; then exit 1; fi
if [[ -e $build_dir/lib/libmopla_cuda.so ]]; then
    [[ $(prefix/bin/mopla info) != *"CUDA module"* ]]
    [[ $(nm --dynamic --defined-only --format=just-symbols "$libdir/libmopla_cuda.so") == mopla_cuda_module ]]
    rm "$libdir/libmopla_cuda.so"
fi
expect 'no CUDA module' prefix/bin/mopla info

# The library exports what the headers declare, and nothing else.
declared prefix/include/mopla/*.h >names
exported "$library" | diff names -
echo "the installed copy works, and exports $(wc -l <names) functions"
