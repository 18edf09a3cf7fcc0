# shellcheck shell=bash
# Installs what a build or its tests lack. Sourced, from the repository's root, by ./bootstrap and
# .ci/run. System packages come from apt; everything else goes under .deps/.

deps=$PWD/.deps
venv=$deps/venv
requirements=$PWD/packaging/requirements
# shellcheck disable=SC2034
build_packages=(gcc libc6-dev g++ make cmake openmpi-bin libopenmpi-dev libhdf5-dev libjansson-dev
                libyaml-dev liblapack-dev libssl-dev zlib1g-dev)
# shellcheck disable=SC2034
test_packages=(libcunit1-dev hdf5-tools git file python3-venv)

say() { printf '==> %s\n' "$*" >&2; }
die() { printf 'error: %s\n' "$*" >&2; exit 1; }
have_command() { command -v "$1" >/dev/null; }

# links HEADER LIBRARY [COMPILER]: can a program use them, from the system or CMAKE_PREFIX_PATH?
links() {
    local prefix prefixes flags=()
    IFS=: read -ra prefixes <<<"${CMAKE_PREFIX_PATH:-}"
    for prefix in "${prefixes[@]}"; do
        flags+=("-I$prefix/include" "-L$prefix/lib" "-L$prefix/lib64"
                "-L$prefix/lib/$(uname -m)-linux-gnu")
    done
    printf '#include <%s>\nint main(void) { return 0; }\n' "$1" >"$deps/probe.c"
    "${3:-${CC:-cc}}" "$deps/probe.c" "${flags[@]}" "-l$2" -o "$deps/probe" 2>/dev/null
}

# Looks for what a Debian package provides rather than for the package, so that modules count.
provided() {
    case $1 in
    gcc | libc6-dev) links stdio.h m ;;
    g++) have_command "${CXX:-c++}" ;;
    openmpi-bin) have_command mpirun ;;
    libopenmpi-dev) links mpi.h m mpicc ;;
    libhdf5-dev) have_command h5cc || have_command h5pcc || links hdf5.h hdf5 ||
        links hdf5/serial/hdf5.h hdf5_serial ;;
    libjansson-dev) links jansson.h jansson ;;
    libyaml-dev) links yaml.h yaml ;;
    libssl-dev) links openssl/evp.h crypto ;;
    zlib1g-dev) links zlib.h z ;;
    libcunit1-dev) links CUnit/CUnit.h cunit ;;
    liblapack-dev) links stdio.h lapack || links stdio.h openblas || links stdio.h flexiblas ||
        [[ -n ${MKLROOT:-} ]] ;;
    hdf5-tools) have_command h5dump ;;
    python3-venv) python3 -c 'import ensurepip, venv' 2>/dev/null ;;
    cmake | make | git | file) have_command "$1" ;;
    *) [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]] ;;
    esac
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

need_packages() {
    local package missing=()
    mkdir -p "$deps"
    for package in "$@"; do
        provided "$package" || missing+=("$package")
    done
    rm -f "$deps/probe" "$deps/probe.c"
    ((${#missing[@]})) || return 0

    local advice="these are missing (by their Debian names):

    ${missing[*]}

Install them or load modules that provide them, then run this again. See docs/install.md."
    have_command apt-get || die "there is no apt-get here, and $advice"
    say "Installing with apt-get: ${missing[*]}"
    as_root true 2>/dev/null || die "that takes root or sudo, and $advice"
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
    # One unreachable source among several fails the update, yet seldom the installation.
    as_root "${apt[@]}" update || say "Some package lists were not updated; trying anyway"
    as_root "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >"$deps/apt.log" ||
        die "apt-get failed (see .deps/apt.log), and $advice"
}

need_venv() {
    "$venv/bin/python" -m pip --version >/dev/null 2>&1 && return
    need_packages python3-venv
    python3 -m venv --clear "$venv"
}

# pip_install NAME [OPTION...]: installs packaging/requirements/NAME.txt.
pip_install() {
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile \
        -r "$requirements/$1.txt" "${@:2}"
}

need_python_packages() {
    need_venv
    cmp -s "$requirements/$1.txt" "$venv/$1.txt" && return
    "$venv/bin/python" -c 'import sys; sys.exit(sys.version_info < (3, 10))' ||
        die "the tests need Python 3.10 or later as python3; remove .deps/venv once it is there"
    say "Installing packaging/requirements/$1.txt into .deps/venv"
    pip_install "$1"
    cp "$requirements/$1.txt" "$venv/"
}

# Gathers NVIDIA's wheels, each of which has folders of its own, into .deps/NAME/{include,lib}.
need_nvidia_wheels() {
    local tree=$deps/$1 part
    cmp -s "$requirements/$1.txt" "$tree/requirements.txt" && return
    need_venv
    say "Installing NVIDIA's packages into .deps/$1:" \
        "$(grep -v '^#' "$requirements/$1.txt" | paste -sd ' ')"
    rm -rf "$tree"
    pip_install "$1" --no-deps --target "$tree/wheels"
    for part in "$tree"/wheels/nvidia/*/{include,lib}; do
        [[ ! -d $part ]] || cp -R "$part" "$tree/"
    done
    mkdir "$tree/licenses"
    for part in "$tree"/wheels/*.dist-info; do
        find "$part" -iname 'licen?e*' -type f -exec cat {} + >"$tree/licenses/$(basename "$part" .dist-info)"
    done
    rm -rf "$tree/wheels"
    cp "$requirements/$1.txt" "$tree/requirements.txt"
}

# CUDA 13 needs driver 580 and a GPU from Turing (7.5) on. Prints nothing where that is no obstacle.
newest_usable_cuda() {
    { nvidia-smi --query-gpu=driver_version,compute_cap --format=csv,noheader 2>/dev/null || :; } |
        awk -F ', ' '/^[0-9]/ && ($1 + 0 < 580 || $2 + 0 < 7.5) { print 12; exit }'
}

# Prints the root of the first toolkit from CUDA 12 up to major version $1, if there is one.
find_toolkit() {
    local root version nvcc
    nvcc=$(command -v nvcc || :)
    for root in "${CUDAToolkit_ROOT:-}" "${CUDA_HOME:-}" "${CUDA_PATH:-}" "${nvcc%/bin/nvcc}" \
        /usr/local/cuda /opt/cuda; do
        [[ -f $root/include/cuda.h && -f $root/include/nvrtc.h ]] || continue
        compgen -G "$root/lib*/libnvrtc.so*" >/dev/null ||
            compgen -G "$root/lib/*/libnvrtc.so*" >/dev/null || continue
        version=$(awk '$2 == "CUDA_VERSION" { print int($3 / 1000); exit }' "$root/include/cuda.h")
        if ((version >= 12 && version <= $1)); then
            echo "$root"
            return
        fi
    done
}

# Sets cuda_options, for CMake. KSWEEP_CUDA=12 or 13 takes NVIDIA's packages over any toolkit.
need_cuda() {
    local newest root=
    [[ ${KSWEEP_CUDA:-} =~ ^(12|13|)$ ]] || die "KSWEEP_CUDA is 12 or 13, not '$KSWEEP_CUDA'"
    newest=${KSWEEP_CUDA:-$(newest_usable_cuda)}
    [[ -n ${KSWEEP_CUDA:-} ]] || root=$(find_toolkit "${newest:-99}")
    if [[ -z $root ]]; then
        need_nvidia_wheels "cuda${newest:-13}"
        root=$deps/cuda${newest:-13}
    fi
    local nvml=$root/include
    if [[ ! -f $nvml/nvml.h ]]; then
        need_nvidia_wheels nvml
        nvml=$deps/nvml/include
    fi
    # shellcheck disable=SC2034
    cuda_options=(-UKSWEEP_NVRTC_LIBRARY "-DKSWEEP_CUDA_INCLUDE_DIR=$root/include"
                  "-DKSWEEP_NVML_INCLUDE_DIR=$nvml")
}
