# shellcheck shell=bash
# The install tests, a function each: cases.sh NAME. CMakeLists.txt beside it sets the upper-case variables.
# shellcheck disable=SC2046,SC2207 # pkg-config's output is meant to be split into words.
set -euxo pipefail

here=$SOURCE/tests/install
examples=$SOURCE/examples
prefix=$PWD/moved
library=$prefix/$LIBDIR/libbfblas.so
warnings=(-Wall -Wextra -pedantic -Werror)
export PKG_CONFIG_PATH=$prefix/$LIBDIR/pkgconfig

# Every other case uses the prefix after it has been moved.
test_prefix() {
  rm -rf "$prefix"
  cmake --install "$BUILD" --prefix "$PWD/first"
  mv first "$prefix"
}

test_files() {
  readelf -d "$library" >dynamic
  grep -F "soname: [libbfblas.so.${VERSION%%.*}]" dynamic
  sed -nE '/\[(libtbb|libstdc\+\+|libgcc_s|libm|libc|libdl|libpthread|ld-linux[^.]*)\.so/d; /NEEDED/p' dynamic |
    diff - /dev/null
  [[ $(pkg-config --modversion bfblas) == "$VERSION" ]]
}

test_header() {
  local first firsts=(stddef.h cblas.h)
  # Debian keeps both under names of their own; cblas.h is one of them.
  if "$CC" -E -include cblas-netlib.h -include cblas-openblas.h -x c /dev/null >/dev/null; then
    firsts=(stddef.h cblas-netlib.h cblas-openblas.h)
  fi
  for first in "${firsts[@]}"; do
    local flags=("${warnings[@]}" -fsyntax-only "-DFIRST_HEADER=<$first>" $(pkg-config --cflags bfblas))
    "$CC" -std=c99 "${flags[@]}" "$here/header.c"
    "$CXX" -std=c++11 -x c++ "${flags[@]}" "$here/header.c"
    "$CXX" -std=c++20 -x c++ "${flags[@]}" "$here/header.c"
  done
}

# link_by_pkg_config PROGRAM COMPILER ARGUMENT...
link_by_pkg_config() {
  "${@:2}" -O2 "${warnings[@]}" -o "$1" $(pkg-config --cflags --libs bfblas) -lm \
    -Wl,-rpath,"$(pkg-config --variable=libdir bfblas)"
}

fortran=("${FC:-gfortran}" -std=f2018)

run_examples() {
  "$1/multiply" 300 | grep -E '^backend \w+, threads [0-9]+, [0-9.]+ GFLOPS$'
  "$1/feed_forward"
  "$1/with_module" | grep -F "bfblas $VERSION on "
  "$1/with_external"
}

test_pkg_config() {
  link_by_pkg_config multiply "$CC" -std=c99 "$examples/multiply.c"
  link_by_pkg_config feed_forward "$CC" -std=c99 "$examples/feed_forward.c"
  link_by_pkg_config with_module "${fortran[@]}" "$(pkg-config --variable=includedir bfblas)/bfblas.f90" \
    "$examples/with_module.f90"
  link_by_pkg_config with_external "${fortran[@]}" "$examples/with_external.f90"
  run_examples .
}

test_fortran_module() {
  local module
  for module in bfblas bfblas64; do
    link_by_pkg_config $module "${fortran[@]}" -DBFBLAS_MODULE=$module "$prefix"/include/bfblas{,64}.f90 \
      "$here/module.F90"
    ./$module
  done
}

build_and_run_examples() {
  cmake -S "$examples" -B b "$@"
  cmake --build b
  run_examples b
}

test_cmake_package() {
  build_and_run_examples -DCMAKE_PREFIX_PATH="$prefix"
  grep -F "bfblas_DIR:PATH=$prefix/" b/CMakeCache.txt
}

# From a repository of the working tree's files. With no build type, this is also the test of an unoptimised build.
test_fetch_content() {
  git init -q -b main repository
  cp -r "$SOURCE"/{CMakeLists.txt,cmake,include,kernels,lib,pkgconfig,threading} repository
  git -C repository add .
  git -C repository -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit -qm Snapshot
  build_and_run_examples -DBFBLAS_GIT_URL="file://$PWD/repository"
  grep -x 'CMAKE_BUILD_TYPE:STRING=' b/CMakeCache.txt
  [[ $(<b/CMakeCache.txt) != *BUILD_TESTING* ]]
}

# Not every OpenBLAS has the bf16 routines, so a small library on top of it stands in for them.
test_preload() {
  "$CC" -shared -fPIC "${warnings[@]}" "$here/host_bf16.c" -o libhost_bf16.so $(pkg-config --cflags --libs openblas)
  local host=(-L. -lhost_bf16 "-Wl,-rpath,$PWD" $(pkg-config --cflags --libs openblas))
  "$CC" "${warnings[@]}" "$here/openblas_client.c" -o c_client "${host[@]}"
  "${fortran[@]}" "$examples/with_external.f90" -o fortran_client "${host[@]}"

  local client
  for client in c_client fortran_client; do
    BFBLAS_VERBOSE=1 ./$client 2>plain
    [[ $(<plain) == 'host: sbgemm' ]]
    BFBLAS_VERBOSE=1 LD_PRELOAD=$library ./$client 2>preloaded
    grep '^bfblas: sbgemm m=2 n=2 k=3 ' preloaded
    [[ $(<preloaded) != *host:* ]]
  done

  # The loader's own account of who serves what.
  LD_DEBUG=bindings LD_PRELOAD=$library ./c_client 2>loader.log
  grep -E "c_client .* to .*/libbfblas\.so.* \`cblas_sbgemm'" loader.log
  grep -E "c_client .* to .*/libopenblas.* \`cblas_sgemm'" loader.log
}

test_deb() {
  cpack --config "$BUILD/CPackConfig.cmake" -B .
  dpkg-deb --field bfblas_"$VERSION"_*.deb Depends | grep -w libtbb12
  dpkg-deb --extract bfblas_*.deb root
  diff <(cd "$prefix" && find . | sort) <(cd root/usr && find . | sort)
  PKG_CONFIG_PATH=$PWD/root/usr/$LIBDIR/pkgconfig test_pkg_config
}

rm -rf "$1"
mkdir "$1"
cd "$1"
"test_$1"
