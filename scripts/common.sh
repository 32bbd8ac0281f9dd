# shellcheck shell=bash
# Sourced by the other scripts. All that it prints goes to standard error.

root=$(cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.." && pwd)

build_packages=(gcc libc6-dev cmake ninja-build pkgconf zlib1g-dev libjansson-dev)
# shellcheck disable=SC2034
test_packages=(check gnuplot-nox)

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

# build PRESET [CMAKE_OPTION...]: quiet unless it fails. Concurrent callers take turns.
build() {
    local dir=$root/build/$1
    mkdir -p "$dir"
    [[ -e $dir/lib/libmopla.so ]] || echo "Building Mopla in $dir" >&2
    if ! (
        flock 9
        cd "$root" &&
            { [[ $# == 1 && -e $dir/build.ninja ]] || cmake --preset "$@"; } &&
            cmake --build --preset "$1"
    ) 9>"$dir/.lock" </dev/null >"$dir/build.log" 2>&1; then
        cat "$dir/build.log" >&2
        echo "The build failed. It needs these packages, by their Debian names: ${needed[*]}" >&2
        exit 3
    fi
}

need_build_tools() {
    need "${build_packages[@]}" "$@"
}
