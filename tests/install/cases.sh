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
  sed -nE '/\[(libgcc_s|libm|libc|libdl|libpthread|ld-linux[^.]*)\.so/d; /NEEDED/p' dynamic |
    diff - /dev/null
  [[ $(pkg-config --modversion bfblas) == "$VERSION" ]]
}

# compile_after HEADER OPTION...
compile_after() {
  local flags=("${warnings[@]}" -fsyntax-only "-DFIRST_HEADER=<$1>" "${@:2}" $(pkg-config --cflags bfblas))
  "$CC" -std=c99 "${flags[@]}" "$here/header.c"
  "$CXX" -std=c++11 -x c++ "${flags[@]}" "$here/header.c"
  "$CXX" -std=c++20 -x c++ "${flags[@]}" "$here/header.c"
}

test_header() {
  compile_after stddef.h
  compile_after like_mkl.h -I"$here"
  compile_after like_mkl.h -I"$here" -DMKL_ILP64
  local openblas=($(pkg-config --cflags openblas))
  compile_after cblas.h "${openblas[@]/#-I/-isystem}"
  compile_after cblas.h "${openblas[@]/#-I/-isystem}" -DOPENBLAS_USE64BITINT
  compile_after gsl/gsl_cblas.h
  # BLIS needs POSIX's barriers, which strict C99 hides.
  compile_after blis.h -D_POSIX_C_SOURCE=200809L
  # Only Debian keeps the reference header under a name of its own.
  if [[ -e /etc/debian_version ]]; then compile_after cblas-netlib.h; fi
}

# install_layout ROOT OPTION...: installs the stand-in project, with ROOT as DESTDIR.
install_layout() {
  rm -rf b
  cmake -S "$here/layout" -B b "${@:2}"
  DESTDIR=$1 cmake --install b
  grep '/pkgconfig/bfblas.pc$' b/install_manifest.txt
}

# expect_paths ROOT FOLDER: the bfblas.pc in FOLDER leads to the header and the library, once ROOT is the system's root.
expect_paths() {
  [[ -f $1$(PKG_CONFIG_PATH=$1$2 pkg-config --variable=includedir bfblas)/bfblas.h ]]
  [[ -f $1$(PKG_CONFIG_PATH=$1$2 pkg-config --variable=libdir bfblas)/libbfblas.so ]]
}

test_layouts() {
  # On a system whose /lib is a link to /usr/lib, either path may be the one that is searched.
  local options root=$PWD/root multiarch=lib/x86_64-linux-gnu
  for options in "/usr $multiarch" "/usr /$multiarch" "/usr/ /usr/$multiarch" "/ $multiarch"; do
    rm -rf "$root"
    mkdir -p "$root/usr/lib"
    ln -s usr/lib "$root/lib"
    install_layout "$root" -DCMAKE_INSTALL_PREFIX="${options% *}" -DCMAKE_INSTALL_LIBDIR:PATH="${options#* }"
    expect_paths "$root" /$multiarch/pkgconfig
    expect_paths "$root" /usr/$multiarch/pkgconfig
    [[ $(PKG_CONFIG_PATH=$root/$multiarch/pkgconfig pkg-config --cflags bfblas) != *-I* ]]
  done

  # Headers in a tree of their own, and a prefix that is chosen only when installing.
  install_layout "" -DCMAKE_INSTALL_PREFIX="$PWD/out" -DCMAKE_INSTALL_LIBDIR=lib64 -DCMAKE_INSTALL_INCLUDEDIR="$PWD/dev"
  expect_paths "" "$PWD/out/lib64/pkgconfig"
  cmake --install b --prefix a/deeper/out
  expect_paths "" "$PWD/a/deeper/out/lib64/pkgconfig"

  # A library folder that is a link to another depth.
  mkdir -p linked disk/far/away
  ln -s ../disk/far/away linked/lib
  install_layout "" -DCMAKE_INSTALL_PREFIX="$PWD/linked" -DCMAKE_INSTALL_LIBDIR=lib
  expect_paths "" "$PWD/linked/lib/pkgconfig"

  # A staged private prefix works where it lies, and so wherever it is moved to.
  install_layout "$PWD/stage" -DCMAKE_INSTALL_PREFIX=/opt/bfblas -DCMAKE_INSTALL_LIBDIR=$multiarch
  expect_paths "" "$PWD/stage/opt/bfblas/$multiarch/pkgconfig"
}

# The last -O option of a command is the one that counts.
test_multi_config() {
  cmake -S "$SOURCE" -B b -G "Ninja Multi-Config" -DBUILD_TESTING=OFF
  ninja -C b -t commands bfblas | grep -e ' -c ' >compilations
  sed -E 's/.* (-O\w*) .*/\1/; /^-O[23]$/d' compilations | diff - /dev/null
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
  cp -r "$SOURCE"/{CMakeLists.txt,cmake,include,kernels,lib,os,pkgconfig,threading} repository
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

# Debian's OpenBLAS with 64-bit integers has no bf16 routines either, so the stand-in goes on top of it.
test_preload_over_64_bit_integers() {
  echo 'void cblas_sbgemm_batch(void) {}' >blas.c
  "$CC" -shared -fPIC blas.c -o libblas64.so -Wl,--no-as-needed -lopenblas64
  local blas=(-L. -lblas64 "-Wl,-rpath,$PWD")
  "$CC" "${warnings[@]}" "$here/wide_batch.c" -o client "${blas[@]}"
  LD_PRELOAD=$library ./client
  # As Python loads an extension, and the BLAS with it.
  "$CC" "${warnings[@]}" -shared -fPIC -Dmain=run "$here/wide_batch.c" -o libplugin.so "${blas[@]}"
  echo '#include <dlfcn.h>
        int main(void) { return ((int (*)(void))dlsym(dlopen("./libplugin.so", RTLD_NOW), "run"))(); }' >loader.c
  "$CC" loader.c -o loader -ldl
  LD_PRELOAD=$library ./loader
}

test_mpi_ranks_keep_to_their_cores() {
  (($(nproc) > 1)) || exit 77
  link_by_pkg_config multiply "$CC" -std=c99 "$examples/multiply.c"
  mpirun --allow-run-as-root --use-hwthread-cpus -n 2 --bind-to hwthread ./multiply 700 >log
  [[ $(grep -o 'threads 1,' log | wc -l) == 2 ]]
}

# A parent project's flags, and the oldest g++ where the system has it.
test_fast_math() {
  CXX=$(command -v g++-11 || echo "$CXX") CXXFLAGS="-Ofast -ffast-math" \
    cmake -S "$SOURCE" -B b -G Ninja -DBUILD_TESTING=OFF -DBFBLAS_WERROR=ON
  cmake --build b
  "$CC" "${warnings[@]}" -I"$SOURCE/include" "$here/exact.c" -o exact -Lb -lbfblas "-Wl,-rpath,$PWD/b"
  ./exact
}

test_old_tools() {
  if cmake -S "$SOURCE" -B b -DCMAKE_DISABLE_FIND_PACKAGE_TBB=ON 2>log; then exit 1; fi
  grep -F 'bfblas needs oneTBB 2021.5' log
  echo 'set(CMAKE_CXX_COMPILER_VERSION 10.2)' >pretend.cmake
  if cmake -S "$SOURCE" -B c -DCMAKE_PROJECT_INCLUDE="$PWD/pretend.cmake" 2>log; then exit 1; fi
  grep -F 'bfblas needs g++ 11' log
}

test_deb() {
  cpack --config "$BUILD/CPackConfig.cmake" -B .
  dpkg-deb --field bfblas_"$VERSION"_*.deb Depends | grep -w libtbb12
  dpkg-deb --extract bfblas_*.deb root
  diff <(cd "$prefix" && find . | sort) <(cd root/usr && find . | sort)
  # The package's paths are absolute, and it is only unpacked here.
  grep -x prefix=/usr "root/usr/$LIBDIR/pkgconfig/bfblas.pc"
  sed -i "s|^prefix=|&$PWD/root|" "root/usr/$LIBDIR/pkgconfig/bfblas.pc"
  PKG_CONFIG_PATH=$PWD/root/usr/$LIBDIR/pkgconfig test_pkg_config
}

rm -rf "$1"
mkdir "$1"
cd "$1"
"test_$1"
