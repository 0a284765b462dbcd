#!/usr/bin/env bash
# usage: tests/package/check.sh BUILD_FOLDER
# Builds and runs a program outside the checkout in each way that a user can get Runnel.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$(readlink -f "$0")")/../../scripts/common.sh"

build=$(realpath "${1:?the build folder is missing}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r "$root/tests/package/user" "$work"
cp "$root/examples/tutorial/ghosts.cpp" "$work/user"
cd "$work"
export RUNNEL_DEVICE=host

# usage: use NAME CMAKE_ARGUMENT...
use() {
  quietly cmake -G Ninja -S user -B "build-$1" "${@:2}"
  quietly cmake --build "build-$1" --parallel "$jobs"
  quietly "build-$1/user"
  echo "Works: $1"
}

# usage: use_prefix NAME PREFIX
use_prefix() {
  quietly "$2/bin/runnel" solve --grid 8x8
  use "$1" "-DCMAKE_PREFIX_PATH=$2"
}

quietly cmake --install "$build" --prefix installed
mv installed 'moved here'
use_prefix moved-prefix "$work/moved here"

quietly cpack --config "$build/CPackConfig.cmake" -B packed
mkdir unpacked
tar -xzf packed/*.tar.gz -C unpacked --strip-components=1
use_prefix archive "$work/unpacked"

if commit=$(git -C "$root" rev-parse HEAD 2>/dev/null); then
  use fetched "-DREPOSITORY=file://$root" "-DCOMMIT=$commit" -DRUNNEL_CUDA=OFF -DRUNNEL_MPI=OFF
else
  echo "Skipped for want of a git repository: FetchContent"
fi
