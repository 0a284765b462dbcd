# What the scripts share. Everything here writes to standard error alone.
# shellcheck shell=bash disable=SC2034  # The variables are for the scripts that source this.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)

# A compiler may take 2 GiB, so a machine with many cores and little memory runs fewer of them.
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(awk -v cores="$(nproc)" '/^MemTotal/ {
  fit = int($2 / 2000000); print (fit < 1 ? 1 : fit < cores ? fit : cores) }' /proc/meminfo)}

# Debian's and Ubuntu's names. One that ends in ? is optional.
build_packages=(g++ cmake ninja-build libfmt-dev libhwloc-dev
  libcli11-dev nlohmann-json3-dev zlib1g-dev libicu-dev
  'libmetis-dev?' 'libopenmpi-dev?' 'openmpi-bin?' 'libptscotch-dev?')
test_packages=(libgtest-dev librandom123-dev 'libtbb-dev?' 'libboost-context-dev?')
clang_packages=(clang-14 libclang-rt-14-dev)
lint_packages=(clang-format-14 clang-tidy-14 shellcheck)

say() { printf '%s: %s\n' "${0##*/}" "$*" >&2; }

fail() {
  say "$@"
  exit 1
}

# Runs a command, and shows its output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1 </dev/null) || {
    printf '%s\n' "$output" >&2
    return 1
  }
}

has_command() { command -v "$1" >/dev/null; }

has_header() {
  local prefixes prefix flags=()
  IFS=: read -ra prefixes <<<"${CMAKE_PREFIX_PATH:-}"
  for prefix in "${prefixes[@]}"; do flags+=("-I$prefix/include"); done
  printf '#if !__has_include(<%s>)\n#error\n#endif\n' "$1" |
    "${CXX:-g++}" "${flags[@]}" -E -x c++ - >/dev/null 2>&1
}

# Looks for what a package provides, so that a copy from a module or another distribution counts.
has_package() {
  case $1 in
    g++) has_command "${CXX:-g++}" ;;
    ninja-build) has_command ninja ;;
    libfmt-dev) has_header fmt/format.h ;;
    libhwloc-dev) has_header hwloc.h ;;
    libcli11-dev) has_header CLI/CLI.hpp ;;
    nlohmann-json3-dev) has_header nlohmann/json.hpp ;;
    zlib1g-dev) has_header zlib.h ;;
    libicu-dev) has_header unicode/ucnv.h ;;
    libmetis-dev) has_header metis.h ;;
    libptscotch-dev) has_header scotch/ptscotch.h || has_header ptscotch.h ;;
    libopenmpi-dev) has_command mpicxx ;;
    openmpi-bin) has_command mpiexec ;;
    libgtest-dev) has_header gtest/gtest.h ;;
    librandom123-dev) has_header Random123/philox.h ;;
    libtbb-dev) has_header tbb/version.h ;;
    libclang-rt-14-dev)
      [[ -f $(clang-14 -print-file-name="libclang_rt.tsan-$(uname -m).a" 2>/dev/null) ]] ;;
    libclang-rt-22-dev)
      [[ -f $(clang-22 --rtlib=compiler-rt -print-libgcc-file-name 2>/dev/null) ]] ;;
    clang-tools-22) has_command clang-offload-bundler-22 ;;
    libboost-context-dev) has_header boost/context/fiber.hpp ;;
    python3-scipy) /usr/bin/python3 -c 'import scipy' 2>/dev/null ;;
    python3-dev) [[ -f $(python3 -c 'import sysconfig as s; print(s.get_path("include"))')/Python.h ]] ;;
    python3-venv) python3 -c 'import ensurepip' 2>/dev/null ;;
    *) has_command "$1" ;;
  esac
}

apt_install() {
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q)
  has_command apt-get || return 1
  if (($(id -u) != 0)); then
    has_command sudo || return 1
    apt=(sudo "${apt[@]}")
  fi
  say "installing $*"
  # One unreachable source fails the update, though the others may have all that is needed.
  "${apt[@]}" update </dev/null >&2 || true
  "${apt[@]}" install -y --no-install-recommends "$@" </dev/null >&2
}

# Installs those of the packages that are missing, or names them and ends the script. Optional ones
# come along with others, but are never the only reason to ask for a password.
need() {
  local package required=() optional=()
  for package in "$@"; do
    has_package "${package%\?}" && continue
    if [[ $package == *\? ]]; then optional+=("${package%\?}"); else required+=("$package"); fi
  done
  if ((${#required[@]})); then
    apt_install "${required[@]}" ||
      fail "please install these, as Debian and Ubuntu name them: ${required[*]}" \
        "${optional[*]:+(optional: ${optional[*]})}"
  elif (($(id -u) != 0)); then
    return 0
  fi
  if ((${#optional[@]})); then
    apt_install "${optional[@]}" || say "going on without ${optional[*]}"
  fi
}

# Prints the compute capabilities of the GPUs here as CMake wants them, such as 80-real;90-real.
gpu_architectures() {
  has_command nvidia-smi || return 0
  { nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null || true; } |
    sed -n 's/^\([0-9][0-9]*\)\.\([0-9]\)$/\1\2-real/p' | sort -u | paste -sd ';'
}

# Prints the path of nvcc, if there is one.
find_nvcc() {
  local candidate
  for candidate in "${CUDACXX:-nvcc}" "${CUDA_HOME:-/usr/local/cuda}/bin/nvcc"; do
    command -v "$candidate" && return 0
  done
  return 0
}

# Sets cuda_flags to the CMake settings that build for the GPUs here and for no others.
choose_cuda_flags() {
  local architectures nvcc known architecture
  architectures=$(gpu_architectures)
  nvcc=$(find_nvcc)
  cuda_flags=(-DRUNNEL_CUDA=OFF)
  [[ -n $architectures ]] || return 0
  if [[ -z $nvcc ]]; then
    say "there is a GPU here but no nvcc, so this build is for the CPU alone. To use the GPU," \
      "install the CUDA toolkit, 12.4 or later, and put nvcc on PATH."
    return 0
  fi
  # A toolkit older than the GPU can still give it PTX, which the driver compiles.
  known=$("$nvcc" --list-gpu-arch)
  for architecture in ${architectures//;/ }; do
    grep -qx "compute_${architecture%-real}" <<<"$known" || architectures=75-virtual
  done
  cuda_flags=(-DRUNNEL_CUDA=AUTO "-DCMAKE_CUDA_COMPILER=$nvcc"
    "-DCMAKE_CUDA_ARCHITECTURES=$architectures")
}

# Older distributions install tools that would fail later, and less clearly.
check_versions() {
  local cmake_version compiler=${CXX:-g++}
  cmake_version=$(cmake --version | sed -n '1s/.* version //p')
  printf '3.25\n%s\n' "$cmake_version" | sort -VC ||
    fail "CMake is $cmake_version, but Runnel needs 3.25 or later"
  printf '12\n%s\n' "$("$compiler" -dumpversion)" | sort -VC ||
    fail "$compiler is too old; install g++ 12 or later, and name it in CXX"
}

# usage: configure FOLDER CMAKE_ARGUMENT...
# Runs CMake unless the folder was last configured with the same arguments.
configure() {
  local folder=$1 record=$1/configured-with
  shift
  [[ -f $folder/build.ninja && -f $record && $(<"$record") == "$root $*" ]] && return 0
  check_versions
  say "configuring ${folder#"$root"/}"
  quietly cmake --fresh -S "$root" -B "$folder" "$@"
  printf '%s\n' "$root $*" >"$record"
}
