# shellcheck shell=bash
# Sourced by the other scripts. All that it prints goes to standard error.

root=$(cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.." && pwd)

build_packages=(gcc g++ libc6-dev cmake ninja-build pkgconf zlib1g-dev libopenblas-openmp-dev libnlopt-dev libcsv-dev libjansson-dev
    libyaml-dev libsuitesparse-dev mpich libmpich-dev)
# shellcheck disable=SC2034
test_packages=(abigail-tools check gnuplot-nox gfortran locales python3 python3-venv xz-utils)

# need PACKAGE...: on Debian, install those that are missing. Elsewhere the build names them if it fails.
need() {
    needed+=("$@")
    command -v dpkg-query >/dev/null && command -v apt-get >/dev/null || return 0
    local package missing=() as_root=()
    for package in "$@"; do
        # Any gnuplot will do.
        [[ $package == gnuplot-nox ]] && command -v gnuplot >/dev/null && continue
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || as_root=(sudo)
    echo "Installing the missing packages${as_root:+ through sudo}: ${missing[*]}" >&2
    if ! { "${as_root[@]}" apt-get update -qq &&
        "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}"; } </dev/null >&2; then
        echo "They could not be installed; trying with what is there." >&2
    fi
}

# build PRESET [CMAKE_OPTION...]: quiet unless it fails. Concurrent callers take turns. $target narrows it.
build() {
    local dir=$root/build/$1
    # The suffix picks MPICH's compiler and launcher together, where Open MPI's are the default.
    local mpi=()
    ! command -v mpicc.mpich >/dev/null || mpi=(-DMOPLA_BUILD_MPI=ON -DMPI_EXECUTABLE_SUFFIX=.mpich)
    mkdir -p "$dir"
    [[ -e $dir/build.ninja ]] || echo "Building Mopla in $dir" >&2
    if ! (
        flock 9
        cd "$root" &&
            { [[ $# == 1 && -e $dir/build.ninja ]] || cmake --preset "$1" "${mpi[@]}" "${@:2}"; } &&
            cmake --build --preset "$1" ${target:+--target "$target"}
    ) 9>"$dir/.lock" </dev/null >"$dir/build.log" 2>&1; then
        cat "$dir/build.log" >&2
        echo "The build failed. It needs these packages, by their Debian names: ${needed[*]}" >&2
        exit 3
    fi
}

# need_python PACKAGE...: from PyPI into build/python, where they are not yet. Debian's are too old, or missing.
need_python() {
    local venv=$root/build/python
    [[ -x $venv/bin/pip ]] || PATH=/usr/bin:$PATH python3 -m venv "$venv" >&2 || return
    "$venv/bin/pip" install -q --no-compile --disable-pip-version-check "$@" </dev/null >&2
}

# Print the path of an nvcc that knows the V100: $NVCC_12, or CUDA 12.9 from conda-forge, kept in build/.
find_cuda_12() {
    local prefix=$root/build/cuda-12.9 from=(-q -y --override-channels -c conda-forge)
    if [[ -z ${NVCC_12:-} && ! -e $prefix/complete ]] && ! {
        command -v micromamba &&
            micromamba create "${from[@]}" -p "$prefix" cuda-version=12.9 cuda-nvcc-impl &&
            micromamba install "${from[@]}" -p "$prefix" --no-deps libcublas-dev=12.9 libcusparse-dev=12.5 libcusolver-dev=11.7 &&
            touch "$prefix/complete"
    } </dev/null >/dev/null; then
        echo "CUDA 12.9 could not be fetched: that needs micromamba and conda-forge. NVCC_12 names an nvcc of your own." >&2
        return 3
    fi
    echo "${NVCC_12:-$prefix/bin/nvcc}"
}

need_build_tools() {
    need "${build_packages[@]}" "$@"
}
