# shellcheck shell=bash
# Sourced from the project's root by examples/run, tests/run and .ci/run: gets a machine and a build folder ready.

# require PACKAGE...: installs the missing ones on Debian and Ubuntu, and names them all on any other system.
require() {
  if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
    echo "This needs your system's equivalents of these Debian packages: $*"
    return
  fi
  local package missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) =~ (^|$'\n')installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  echo "Installing ${missing[*]}"
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "That needs root, and there is no sudo. As root, run: apt-get install ${missing[*]}" >&2
      return 1
    fi
    apt=(sudo "${apt[@]}")
  fi
  # One broken third-party source fails the update; only the installation has to succeed.
  "${apt[@]}" update || true
  "${apt[@]}" install -y --no-install-recommends --no-remove "${missing[@]}" >/dev/null
}

# What the library itself is built with.
# shellcheck disable=SC2034
library_packages=(g++ cmake ninja-build libtbb-dev)

# configure NAME OPTION...: configures a folder under build/ and leaves its path in $build.
# CMake reads the environment only once a folder, so each compiler gets its own, and TBB_DIR and LDFLAGS are reread.
configure() {
  build=build/$1${CXX:+-${CXX##*/}}
  cmake -S . -B "$build" -G Ninja --log-level=WARNING -U TBB_DIR -U 'CMAKE_*_LINKER_FLAGS' \
    -DCMAKE_EXPORT_COMPILE_COMMANDS=ON "${@:2}"
}
