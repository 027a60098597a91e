# Installs the real bfblas.pc and header beside an empty library, so that trying a layout needs no build.
cmake_minimum_required(VERSION 3.22)
project(bfblas VERSION 1.2.3 DESCRIPTION "A stand-in" LANGUAGES NONE)

set(CMAKE_SIZEOF_VOID_P 8)
include(GNUInstallDirs)
file(TOUCH ${PROJECT_BINARY_DIR}/libbfblas.so)
install(FILES ${PROJECT_BINARY_DIR}/libbfblas.so TYPE LIB)
install(FILES ../../../include/bfblas.h TYPE INCLUDE)
include(../../../pkgconfig/install.cmake)
